"""Writes one table in each of the layouts that planners use, as CSV or as a workbook."""

import csv
from datetime import date

import xlsxwriter

MONTH_SPELLINGS = ("%b %Y", "%Y-%m", "%b-%y", "%m/%Y", "%B %Y", "%Y-%m-%d")


def months(count, start=10):
    return [date(2025 + (start + i) // 12, (start + i) % 12 + 1, 1) for i in range(count)]


def write_csv(path, rows, separator=","):
    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator).writerows(rows)


def write_xlsx(path, sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "mmm yyyy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)


# `cells` maps (region, item) to one (actual, forecast) for each month. Each layout returns its
# tables by name, as header rows and body rows, and the options that read them.


def long(cells, names):
    body = [
        [*key, name, *pair] for key in cells for name, pair in zip(names, cells[key], strict=True)
    ]
    return {"Plan": ([["Region", "Item", "Month", "Actual", "Forecast"]], body)}, ""


def key_figures(cells, names):
    body = [
        [*key, measure, *(pair[side] for pair in cells[key])]
        for key in cells
        for measure, side in (("Forecast", 1), ("Stock", 0), ("Actual", 0))
    ]
    return {"Plan": ([["Region", "Item", "Key Figure", *names]], body)}, ""


def long_key_figures(cells, names):
    body = [
        [*key, name, measure, value]
        for key in cells
        for name, pair in zip(names, cells[key], strict=True)
        for measure, value in zip(("Sales", "Plan"), pair, strict=True)
    ]
    return {"Data": ([["Region", "Item", "Month", "Version", "Qty"]], body)}, "-a Sales -f Plan"


def periods_above(cells, names):
    upper = ["", "", *(cell for name in names for cell in (name, ""))]
    lower = ["Region", "Item", *["Actual", "Forecast"] * len(names)]
    body = [[*key, *(value for pair in cells[key] for value in pair)] for key in cells]
    return {"Plan": ([upper, lower], body)}, ""


def measures_above(cells, names):
    gaps = [""] * (len(names) - 1)
    upper, lower = ["", "", "Actual", *gaps, "Forecast", *gaps], ["Region", "Item", *names, *names]
    body = [[*key, *(pair[side] for side in (0, 1) for pair in cells[key])] for key in cells]
    return {"Plan": ([upper, lower], body)}, ""


def wide_sheets(cells, names):
    return {
        measure: (
            [["Region", "Item", *names]],
            [[*key, *(p[side] for p in cells[key])] for key in cells],
        )
        for measure, side in (("Forecast", 1), ("Actual", 0))
    }, ""


def long_sheets(cells, names):
    return {
        measure: (
            [["Region", "Item", "Month", "Units"]],
            [
                [*key, name, p[side]]
                for key in cells
                for name, p in zip(names, cells[key], strict=True)
            ],
        )
        for measure, side in (("Forecast", 1), ("Actual", 0))
    }, ""


def wide_against_long(cells, names):
    wide, narrow = wide_sheets(cells, names)[0], long_sheets(cells, names)[0]
    return {"Forecast": wide["Forecast"], "Actual": narrow["Actual"]}, ""


def series_columns(cells, names):
    header = [["Month", *(" ".join(key) for key in cells)]]
    return {
        measure: (
            header,
            [[name, *(cells[key][i][side] for key in cells)] for i, name in enumerate(names)],
        )
        for measure, side in (("Forecast", 1), ("Actual", 0))
    }, "--wide"


LAYOUTS = (
    long,
    key_figures,
    long_key_figures,
    periods_above,
    measures_above,
    wide_sheets,
    long_sheets,
    wide_against_long,
    series_columns,
)
