"""Rows of totals in a stream, which are judged against the rows that came before them."""

import numpy as np

from logerr_cli.running.total_rows import LABEL, PATTERN, Search
from logerr_cli.scoring.kernel import Floats
from logerr_cli.scoring.subtotals import NONE, SEVERAL_ROWS, amounts_of, weigh
from logerr_cli.spec.errors import DataError
from logerr_cli.spec.rows import AT
from logerr_cli.spec.tables import Inputs


class LiveTotals:
    def __init__(self, search: Search, inputs: Inputs) -> None:
        self.places: list[int] = []  # of the totals so far
        self._search, self._inputs = search, inputs
        self._sum = amounts_of(np.zeros((0, len(search.values)))).sum(0)
        self._sums_at: dict[str, Floats] = {}  # when each pattern last had a total

    def look(self) -> None:
        """At the rows that have just arrived."""
        search = self._search
        for batch in search.batches():
            amounts, start = search.amounts(batch), 0
            marks = search.marks(batch) if search.is_marked(batch) else None
            for at, pattern, label, is_unlabelled in (
                marks[[AT, PATTERN, LABEL, "is_unlabelled"]].rows() if marks is not None else ()
            ):
                row = int(batch[AT].search_sorted(at))
                self._sum, start = self._sum + amounts[start:row].sum(0), row
                if (label or is_unlabelled) and self._is_total(
                    at, amounts[row], pattern, is_unlabelled
                ):
                    self.places.append(at)
                    self._sums_at[pattern], start = self._sum, row + 1
            self._sum = self._sum + amounts[start:].sum(0)

    def _is_total(self, at: int, stated: Floats, pattern: str, is_unlabelled: bool) -> bool:
        found = np.array([self._sum, self._sum - self._sums_at.get(pattern, 0)])
        evidence = weigh(np.array([stated, stated]), found, pattern, is_unlabelled).max()
        if "=" in pattern and evidence == NONE:
            raise DataError(
                f"{self._inputs.lines_at([at])} is labelled as a total, but not of the rows above "
                "it, and a stream cannot wait for the rest.",
                "Add --keep-totals, and if it is one, leave it out with --where.",
            )
        return bool(evidence == SEVERAL_ROWS or "=" in pattern)
