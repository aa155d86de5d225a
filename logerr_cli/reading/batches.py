"""The two ways in which our own code joins a lazy plan: to load batches, and to work on each.

Polars' streaming engine calls both on its own threads, and holds only a few batches at a time.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import asdict

import polars as pl
from polars.io.plugins import register_io_source

from logerr_cli.spec.findings import Finding
from logerr_cli.spec.rows import coded

# Findings ride along as extra rows, which hold nothing but this column.
FINDING = "finding"
NO_FINDING = pl.lit(None, coded(FINDING)).alias(FINDING)

Schema = Mapping[str, pl.DataType | type[pl.DataType]]
Load = Callable[[], pl.DataFrame]
BatchStep = Callable[[pl.DataFrame, list[Finding]], pl.DataFrame]


def from_frames(frames: Callable[[], Iterable[pl.DataFrame]], schema: Schema) -> pl.LazyFrame:
    source = register_io_source(lambda *_: iter(frames()), schema=schema)
    # Keeps Polars from handing a later filter or selection to `frames`, which would ignore it.
    return source.map_batches(lambda frame: frame, streamable=True)


def load_in_parallel(loads: Callable[[], Iterable[Load]], schema: Schema) -> pl.LazyFrame:
    """The frames that the loads return, in their order."""

    def tickets() -> Iterator[pl.DataFrame]:
        return (pl.Series("load", [load], pl.Object).to_frame() for load in loads())

    def run(batch: pl.DataFrame) -> pl.DataFrame:
        frames = [load() for load in batch["load"]]
        return pl.concat(frames) if frames else pl.DataFrame(schema=schema)

    source = register_io_source(lambda *_: tickets(), schema={"load": pl.Object})
    return source.map_batches(run, schema=schema, streamable=True)


def each_batch(rows: pl.LazyFrame, step: BatchStep) -> pl.LazyFrame:
    """Applies a function that may add to the batch's findings. It never sees their rows."""

    def run(batch: pl.DataFrame) -> pl.DataFrame:
        plain, findings = detach(batch)
        return attach(step(plain, findings), findings)

    schema = run(pl.DataFrame(schema=rows.collect_schema())).schema
    return rows.map_batches(run, schema=schema, streamable=True)


# `drop` and `with_columns` would wait for one of Polars' threads, which are busy with batches.


def without(batch: pl.DataFrame, names: Iterable[str]) -> pl.DataFrame:
    batch = batch.clone()
    for name in names:
        batch.drop_in_place(name)
    return batch


def with_nulls(batch: pl.DataFrame, schema: Schema) -> pl.DataFrame:
    nulls = (pl.Series(name, [None], kind) for name, kind in schema.items())
    return batch.hstack([null.new_from_index(0, batch.height) for null in nulls])


def detach(batch: pl.DataFrame) -> tuple[pl.DataFrame, list[Finding]]:
    """A batch's real rows, and its findings."""
    rows, column = without(batch, [FINDING]), batch[FINDING]
    if column.null_count() == batch.height:
        return rows, []
    found = map(json.loads, column.drop_nulls())
    findings = [Finding(**fields | {"examples": tuple(fields["examples"])}) for fields in found]
    return rows.filter(column.is_null()), findings


def with_findings(rows: pl.LazyFrame, findings: list[Finding]) -> pl.LazyFrame:
    """Adds findings that are about all the rows."""
    if not findings:
        return rows
    return pl.concat(
        [rows, attach(pl.DataFrame(schema=rows.collect_schema()).drop(FINDING), findings).lazy()],
        how="diagonal",
    )


def attach(rows: pl.DataFrame, findings: list[Finding]) -> pl.DataFrame:
    batch = with_nulls(rows, {FINDING: coded(FINDING)})
    if not findings:
        return batch
    texts = pl.Series(FINDING, [json.dumps(asdict(found)) for found in findings], coded(FINDING))
    return pl.concat([batch, texts.to_frame()], how="diagonal")
