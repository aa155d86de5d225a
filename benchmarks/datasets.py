"""Synthetic demand in many shapes. Usage: datasets.py SHAPE ROWS PATH"""

import sys
from pathlib import Path

import numpy as np
import polars as pl
from polars.io.plugins import register_io_source

PIECE = 2_000_000
WRITERS = {".xlsx": "write_excel", ".jsonl": "write_ndjson", ".arrow": "write_ipc"}


def demand(start, rows, items, models=1):
    """Rows of a panel in date order: every item on the first day, then on the second."""
    random = np.random.default_rng(start)
    day, item = np.divmod(np.arange(start, start + rows), items)
    level = np.random.default_rng(0).lognormal(1.5, 1.8, items)[item]
    names = ["forecast", *(f"model{i}" for i in range(2, models + 1))]
    return pl.DataFrame(
        {
            "item": "SKU-" + pl.Series(item).cast(pl.String).str.zfill(7),
            "date": pl.Series(day + 10_000, dtype=pl.Int32).cast(pl.Date),
            "actual": random.poisson(level),
            **{name: (level * random.lognormal(0, 0.3, rows)).round(2) for name in names},
        }
    )


def panel(rows, items=10_000, models=1):
    """Made piece by piece, as the largest does not fit in memory."""
    items = max(1, min(items, rows // 10))

    def pieces(columns, *_):
        for start in range(0, rows, PIECE):
            piece = demand(start, min(PIECE, rows - start), items, models)
            yield piece.select(columns or piece.columns)

    return register_io_source(pieces, schema=demand(0, 1, items, models).schema)


def shuffled(rows, **options):
    return panel(rows, **options).collect().sample(fraction=1, shuffle=True, seed=1)


def wide(cells, column):
    """1,000 items, with a column for each step."""
    rows = panel(cells, items=1000).collect()
    items = rows["item"].unique(maintain_order=True)
    steps = rows.select(column).iter_slices(len(items))
    return pl.DataFrame([items, *(step[column].alias(f"d{i}") for i, step in enumerate(steps))])


def german(column):
    text = pl.col(column).cast(pl.String).str.replace(".", ",", literal=True)
    return text.str.replace(r"^(\d+)(\d{3})(,|$)", "${1}.${2}${3}")


SHAPES = {
    "panel": panel,
    "shuffled": shuffled,
    "by-key": lambda rows: panel(rows).collect().sort("item", "date"),
    "many-groups": lambda rows: shuffled(rows, items=rows // 10),
    "2-models": lambda rows: panel(rows, models=2),
    "5-models": lambda rows: panel(rows, models=5),
    "review": lambda rows: (
        panel(rows, items=30_000, models=2)
        .with_columns(number=pl.col("item").str.slice(4).cast(pl.Int64))
        .with_columns(
            item=pl.format("SKU-{}", pl.col("number") // 6),
            region=pl.format("region {}", pl.col("number") % 6),
        )
        .drop("number")
        .collect()
    ),
    "model-column": lambda rows: (
        panel(rows // 2, models=2)
        .collect()
        .rename({"forecast": "model1"})
        .unpivot(index=["item", "date", "actual"], variable_name="model", value_name="forecast")
    ),
    "one-series": lambda rows: (
        panel(rows)
        .collect()
        .select("actual", "forecast", date=pl.from_epoch(pl.int_range(pl.len()) * 60 + 10**9))
    ),
    "forecasts": lambda rows: panel(rows).drop("actual"),
    "truth": lambda rows: shuffled(rows).drop("forecast"),
    "truth-in-order": lambda rows: panel(rows).drop("forecast"),
    "monthly-plan": lambda rows: (
        panel(rows).group_by("item", pl.col("date").dt.truncate("1mo")).agg(pl.sum("forecast"))
    ),
    "wide-forecasts": lambda rows: wide(rows, "forecast"),
    "wide-truth": lambda rows: wide(rows, "actual"),
    "many-columns": lambda rows: wide(rows, "actual").with_columns(actual="d0", forecast="d1"),
    "german": lambda rows: (
        panel(rows)
        .collect()
        .with_columns(german("actual"), german("forecast"), pl.col("date").dt.to_string("%d.%m.%Y"))
    ),
}


def write(shape, rows, path):
    draft = path.with_name("draft-" + path.name)
    if shape == "small-files":
        draft.mkdir(exist_ok=True)
        for number, piece in enumerate(panel(rows).collect().iter_slices(200)):
            getattr(piece, "write_" + path.suffix[1:])(draft / f"{number}{path.suffix}")
    elif path.suffix == ".parquet":
        SHAPES[shape](rows).lazy().sink_parquet(draft)
    elif path.suffix in WRITERS:
        getattr(SHAPES[shape](rows).lazy().collect(), WRITERS[path.suffix])(draft)
    else:
        frame = SHAPES.get(shape, panel)(rows).lazy()
        frame.sink_csv(draft, separator=";" if shape == "german" else ",")
        if shape == "bad-last-line":
            with draft.open("a") as file:
                file.write("SKU-0000001,2026-01-01,7O,1\n")
        if shape == "odd-ending":
            with draft.open("a") as file:
                file.writelines(f"Note {n}: see the other tab,,,\n" for n in range(rows))
    draft.rename(path)


if __name__ == "__main__":
    write(sys.argv[1], int(sys.argv[2]), Path(sys.argv[3]))
