"""Attaches an item table to the rows."""

from collections.abc import Mapping

import polars as pl

from logerr_cli.planning.routes import Route
from logerr_cli.reading.batches import detach, each_batch
from logerr_cli.running import tables
from logerr_cli.running.accounts import NOT_IN_LOOKUP, raise_faults
from logerr_cli.running.case import reject_other_case
from logerr_cli.running.matching import repeats
from logerr_cli.spec.errors import DataError
from logerr_cli.spec.findings import Finding, reject, tally
from logerr_cli.spec.rows import AT
from logerr_cli.spec.tables import Inputs

_ENTRY = "entry"  # null where the lookup has none


def read_lookup(route: Route, inputs: Inputs) -> pl.DataFrame:
    entries, findings = detach(tables.read(route).collect())
    again = repeats(entries[list(route.keys)])
    problem = "appears a second time, which would multiply rows"
    hint = "Keep one row per key in the lookup table."
    reject(entries, again, findings, problem, hint, keys=route.keys)
    raise_faults(findings, inputs)
    if entries.is_empty():
        raise DataError(f"{route.view.name} has no rows.")
    return entries.rename({AT: _ENTRY}).rechunk()


def attach_lookup(
    entries: pl.DataFrame, keys: Mapping[str, str], minds_case: bool, rows: pl.LazyFrame
) -> pl.LazyFrame:
    def account(batch: pl.DataFrame, findings: list[Finding]) -> pl.DataFrame:
        if batch[_ENTRY].has_nulls():
            alone = batch.filter(pl.col(_ENTRY).is_null())
            findings += tally(alone, NOT_IN_LOOKUP, keys)
            if minds_case:
                reject_other_case(alone, entries, keys, findings)
        return batch.drop(_ENTRY, *keys)

    joined = rows.join(entries.lazy(), list(keys), "left", nulls_equal=True, maintain_order="left")
    return each_batch(joined, account)
