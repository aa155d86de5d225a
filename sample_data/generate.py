"""Writes the synthetic samples. The seed is fixed, so every run gives the same rows."""

import sys
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl

DAYS = 84
START = date(2026, 1, 5)
SLIP = range(49, 56)  # days on which the current model misses a promotion
ITEMS = {  # mean daily demand, and category
    "milk": (2400, "fresh"),
    "bread": (900, "fresh"),
    "coffee": (210, "pantry"),
    "olive oil": (45, "pantry"),
    "light bulbs": (12, "home"),
    "batteries": (6, "home"),
    "saffron": (0.9, "pantry"),
    "kettle": (0.3, "home"),
}
REGIONS = {"north": 1.0, "south": 1.4, "east": 0.8, "west": 1.1}
WEEK = (0.9, 0.85, 0.9, 1.0, 1.2, 1.4, 0.75)


def demand() -> pl.DataFrame:
    random, rows = np.random.default_rng(2026), []
    for day in range(DAYS):
        for item, (level, _) in ITEMS.items():
            for region, size in REGIONS.items():
                usual = level * size * WEEK[day % 7]
                mean = usual * (1.5 if day in SLIP else 1)
                actual = random.poisson(mean * random.lognormal(0, 0.12))
                current = usual * (0.6 if region == "west" else 1) * random.lognormal(0, 0.12)
                candidate = mean * random.lognormal(0, 0.08)
                when = START + timedelta(day)
                rows.append((when, item, region, actual, round(current, 2), round(candidate, 2)))
    columns = ["date", "item", "region", "actual", "forecast", "candidate"]
    return pl.DataFrame(rows, schema=columns, orient="row")


def write(folder: Path) -> None:
    rows = demand()
    rows.write_csv(folder / "demand.csv")
    rows.write_parquet(folder / "demand.parquet")
    # The last two weeks again, as two files: a sales export leaves out days without sales.
    recent = rows.filter(pl.col("date") >= START + timedelta(DAYS - 14))
    recent.select("date", "item", "region", "forecast").write_csv(folder / "plan.csv")
    sales = recent.filter(pl.col("actual") > 0).select("date", "item", "region", units="actual")
    sales.write_csv(folder / "sales.csv")
    # Weekly sums as a planning system exports them: key figures as rows, and a total.
    weeks = rows.group_by("item", week=pl.col("date").dt.truncate("1w"), maintain_order=True)
    sums = weeks.agg(Actual=pl.sum("actual"), Forecast=pl.sum("forecast").round().cast(pl.Int64))
    figures = sums.unpivot(index=["item", "week"], variable_name="key figure").pivot(
        "week", index=["item", "key figure"]
    )
    totals = (
        figures.drop("item")
        .group_by("key figure", maintain_order=True)
        .sum()
        .with_columns(item=pl.lit("Total"))
    )
    pl.concat([figures, totals], how="diagonal").write_csv(folder / "key_figures.csv")
    categories = {"item": list(ITEMS), "category": [category for _, category in ITEMS.values()]}
    pl.DataFrame(categories).write_csv(folder / "items.csv")


if __name__ == "__main__":
    write(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent)
