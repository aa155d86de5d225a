"""Labels that differ only in letter case, which may be one label or two."""

from collections.abc import Mapping

import polars as pl

from logerr_cli.running.matching import partners
from logerr_cli.spec.errors import quoted
from logerr_cli.spec.findings import Finding, reject, remark
from logerr_cli.spec.labels import case_variants
from logerr_cli.spec.settings import Settings

_HINT = "Say whether they are one with --ignore-case, or two with --keep-case."


def minds_case(settings: Settings) -> bool:
    """Whether the user has left it open."""
    return not (settings.ignore_case or settings.keep_case)


def on_case(labels: Mapping[str, pl.Series], settings: Settings) -> list[Finding]:
    """`labels` has the distinct values of some columns, by the user's name for each."""
    found = []
    for column, values in labels.items() if minds_case(settings) else ():
        if variants := case_variants(values):
            both = " and ".join(map(quoted, variants))
            found.append(remark("letter_case", f"In {column}, {both} count as two. {_HINT}"))
    return found


def reject_other_case(
    alone: pl.DataFrame, others: pl.DataFrame, keys: Mapping[str, str], findings: list[Finding]
) -> None:
    """Faults the rows without a partner that would have one in another letter case."""
    if alone.is_empty() or pl.String not in alone[list(keys)].dtypes:
        return
    ours, theirs = (
        side[list(keys)].with_columns(pl.col(pl.String).str.to_lowercase())
        for side in (alone, others)
    )
    has_partner = partners(ours, theirs.unique()).is_not_null()
    problem = "is in the other file only in another letter case"
    reject(alone, has_partner, findings, problem, _HINT, keys=keys)
