"""Judges whether rows that are labelled like totals hold the sum or the mean of other rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from logerr_cli.scoring.groups import Indices, Mask
from logerr_cli.scoring.kernel import Floats
from logerr_cli.spec import limits

Texts = NDArray[Any]
_MOST_TRIALS = 30


def amounts_of(values: Floats) -> Floats:
    """What is added up: each row's values, then 1 for each that is given, then their squares."""
    is_given = abs(values) <= limits.VALUE
    plain = np.where(is_given, values, 0)
    return np.hstack([plain, is_given, plain**2])


@dataclass(frozen=True)
class Grouping:
    """The sums of the plain rows that agree with a candidate in some of their labels."""

    patterns: set[str]  # of the candidates that it may explain
    hashes: NDArray[np.uint64]  # distinct and sorted
    numbers: Indices  # of each candidate's hash
    sums: Floats

    @staticmethod
    def of(hashes: pl.Series, patterns: set[str], width: int) -> "Grouping":
        distinct, numbers = np.unique(hashes.to_numpy(), return_inverse=True)
        return Grouping(patterns, distinct, numbers, np.zeros((len(distinct), width)))

    def add(self, hashes: pl.Series, amounts: Floats) -> None:
        places = np.searchsorted(self.hashes, hashes.to_numpy()).clip(max=len(self.hashes) - 1)
        is_known = self.hashes[places] == hashes.to_numpy()
        np.add.at(self.sums, places[is_known], amounts[is_known])


@dataclass(frozen=True)
class Candidates:
    """In the order of their lines. An edge is a candidate, the start of a file, or the end."""

    patterns: Texts  # which labels are blank, and which say what kind of total
    labels: Texts  # the words that say so; empty if it is only that labels are blank
    is_unlabelled: Mask
    amounts: Floats
    edges: Indices  # the number of each among the edges
    between: Floats  # the sums of the plain rows before each edge, since the last
    groupings: list[Grouping]


def find_totals(candidates: Candidates) -> Mask:
    """A real item called Total spoils the sums that leave it out, so there are several tries."""
    patterns = np.unique(candidates.patterns, return_inverse=True)[1]
    labels = np.unique(candidates.patterns + "|" + candidates.labels, return_inverse=True)[1]
    totals = _try(
        candidates, patterns, labels, np.ones(len(labels), bool), np.zeros(len(labels), bool)
    )
    for kinds in (patterns, labels, patterns):
        for kind in np.unique(kinds[~totals])[:_MOST_TRIALS]:
            totals |= _try(candidates, patterns, labels, (kinds == kind) & ~totals, totals)
    # A median or a count is not checked, but goes with the total that it stands below.
    follows = (np.diff(candidates.edges, prepend=-1) == 1) & ~candidates.between[
        candidates.edges
    ].any(1)
    for row in np.flatnonzero(follows):
        totals[row] |= row > 0 and totals[row - 1] and "=other" in candidates.patterns[row]
    return totals


def _try(
    candidates: Candidates, patterns: Indices, labels: Indices, tried: Mask, known: Mask
) -> Mask:
    """Which of the `tried` are totals, if they and the `known` are all left out of the sums."""
    kept = candidates.amounts * ~(tried | known)[:, None]
    running = candidates.between.copy()
    running[candidates.edges] += kept
    running = running.cumsum(0)
    files = np.setdiff1d(np.arange(len(running)), candidates.edges)
    totals = np.zeros(len(tried), bool)
    for number in np.unique(patterns[tried])[:_MOST_TRIALS]:
        rows = np.flatnonzero(tried & (patterns == number))
        pattern, own = str(candidates.patterns[rows[0]]), candidates.edges[rows]
        stops = np.union1d(files, candidates.edges[(tried | known) & (patterns == number)])
        place, file = np.searchsorted(stops, own), np.searchsorted(files, own)
        members = [
            running[own] - running[stops[place - 1]],  # the rows that it ends
            running[stops[place + 1]] - running[own],  # those that it heads
            running[files[file]] - running[files[file - 1]],  # its whole file
        ]
        for grouping in (each for each in candidates.groupings if pattern in each.patterns):
            sums = grouping.sums.copy()
            np.add.at(sums, grouping.numbers, kept)
            members.append(sums[grouping.numbers[rows]])
        is_unlabelled = bool(candidates.is_unlabelled[rows[0]])
        evidence = [
            weigh(candidates.amounts[rows], found, pattern, is_unlabelled) for found in members
        ]
        totals[rows] = _accepted(
            np.max(evidence, axis=0), candidates.amounts[rows], labels[rows], pattern
        )
    return totals


NONE, ALL_ZERO, ONE_ROW, SEVERAL_ROWS = range(4)  # what a row is the total of


def weigh(stated: Floats, found: Floats, pattern: str, is_unlabelled: bool) -> Indices:
    """Most of a row's values must match, give or take the rounding of each of their parts."""
    (values, is_given, _), (sums, counts, squares) = np.hsplit(stated, 3), np.hsplit(found, 3)
    unit = np.maximum(_last_digit(values), _last_digit(sums))
    rounding = np.minimum(unit * (counts + 1) / 2, np.maximum(0.05 * abs(sums), unit / 2))
    tests = [abs(sums - values) <= rounding + (1e-3 if pattern.strip("|-") else 1e-9) * abs(sums)]
    if "mean" in pattern and "sum" not in pattern:
        tests.clear()
    if "mean" in pattern or "=" in pattern or is_unlabelled:
        # Unless its label says mean, a whole number is too easily near one by chance.
        slack = _last_digit(values) / 2 * ("mean" in pattern or (values % 1 != 0))
        means = sums / np.maximum(counts, 1)
        # Among equal rows, every one is the mean.
        varies = np.any(squares > (1 + 1e-6) * sums * means, axis=1, keepdims=True)
        is_telling = "mean" in pattern or varies
        tests.append((abs(means - values) <= slack + 1e-9 * abs(means)) & is_telling)
    is_filled, rows = values != 0, counts.max(1)
    # A 0 in place of a sum speaks against a total, unless its label and size leave no doubt.
    is_plain_total = ("=" in pattern or is_unlabelled) & _are_large(values)[:, None]
    telling = is_filled | ((is_given > 0) & (sums != 0) & ~is_plain_total)
    holds = np.any(
        [2 * (test & telling & (counts > 0)).sum(1) > telling.sum(1) for test in tests], axis=0
    ) & is_filled.any(1)
    is_zero = ~is_filled.any(1) & ~sums.any(1) & (rows > 0)
    return np.select([holds & (rows > 1), holds, is_zero], [SEVERAL_ROWS, ONE_ROW, ALL_ZERO], NONE)


def _are_large(values: Floats) -> Mask:
    """Which rows have a value that seldom is a sum by chance."""
    return np.asarray((abs(values) >= 10).any(1))


def _last_digit(values: Floats) -> Floats:
    """The unit of the last decimal place that a value needs."""
    unit = np.zeros_like(values)
    for places in range(6, -1, -1):
        unit[abs(values.round(places) - values) <= 1e-12 * abs(values)] = 10.0**-places
    return unit


def _accepted(evidence: Indices, amounts: Floats, labels: Indices, pattern: str) -> Mask:
    """Rows with one label stand or fall together, so that no item goes for one coincidence."""
    labels = np.unique(labels, return_inverse=True)[1]
    values = np.hsplit(amounts, 3)[0]
    is_filled = values.any(1)

    def count(rows: ArrayLike) -> Floats:
        return np.bincount(labels, np.asarray(rows)).astype(float)[labels]

    held, could = count(evidence >= ONE_ROW), count(is_filled)
    if not pattern.strip("|-"):  # blanks say little, so nearly all must add up
        is_likely = (held >= 0.8 * could) & (evidence == SEVERAL_ROWS).any()
        return np.asarray(is_likely & (evidence > NONE))
    is_likely = (2 * held >= could) & (count(evidence > NONE) > 0)
    # Small counts often add up by chance. A few rows that say only Total are believed even so.
    rows, are_small = count(np.ones(len(labels))), count(_are_large(values)) == 0
    is_in_doubt = are_small & (("=" not in pattern) | (rows >= 5))
    is_likely &= ~is_in_doubt | (count(evidence > NONE) >= 0.9 * rows)
    proven = is_likely & (evidence >= ONE_ROW)
    is_supported = (is_likely & (evidence == SEVERAL_ROWS)).any() or proven.sum() > 1
    return is_likely & (
        is_supported or ("=" in pattern and "mean" not in pattern and "other" not in pattern)
    )
