"""Every figure straight from its definition, in 60-digit decimals. Shares no code with logerr."""

from collections import defaultdict
from decimal import Decimal, localcontext
from functools import cache

import pytest


@cache
def _ln(value):
    return value.ln()


def figures(rows, offset=1.0, near_zero=None):
    """`rows` are (actual, forecast) or (actual, forecast, weight)."""
    with localcontext(prec=60):
        c = Decimal(offset)
        near = c if near_zero is None else Decimal(near_zero)
        rows = [(*map(Decimal, row), Decimal(1))[:3] for row in rows]
        rows = [(a, f, w, _ln(f + c) - _ln(a + c)) for a, f, w in rows]
        under, over = [r for r in rows if r[1] < r[0]], [r for r in rows if r[1] > r[0]]
        small = [r for r in rows if r[0] <= near]

        def total(term, some=rows):
            return sum((w * term(a, f, d) for a, f, w, d in some), Decimal(0))

        def error(some):
            return total(lambda a, f, d: d * d, some)

        def ratio(top, bottom):
            return Decimal(top) / bottom if bottom else None

        def root(some):
            mean = ratio(error(some), total(lambda *_: 1, some))
            return None if mean is None else mean.sqrt()

        n, weights, volume = len(rows), total(lambda *_: 1), total(lambda a, f, d: a)
        missed = total(lambda a, f, d: abs(f - a))
        mirrored = total(lambda a, f, d: (_ln(2 * a - f + c) - _ln(a + c)) ** 2, under)
        values = {
            "n": n,
            "msle": ratio(error(rows), weights),
            "rmsle": root(rows),
            "ratio_error": None if root(rows) is None else root(rows).exp() - 1,
            "log_bias": ratio(total(lambda a, f, d: d), weights),
            "volume_bias": ratio(total(lambda a, f, d: f - a), volume),
            "under_share": ratio(len(under), n),
            "over_share": ratio(len(over), n),
            "under_error_share": ratio(error(under), error(rows)),
            "over_error_share": ratio(error(over), error(rows)),
            "under_rmsle": root(under),
            "over_rmsle": root(over),
            "under_penalty": ratio(error(under), mirrored),
            "near_zero_share": ratio(len(small), n),
            "near_zero_error_share": ratio(error(small), error(rows)),
            "both_zero_share": ratio(sum(r[0] == r[1] == 0 for r in rows), n),
            "zero_forecast_error_share": ratio(error([r for r in under if r[1] == 0]), error(rows)),
            "actual_total": volume,
            "forecast_total": total(lambda a, f, d: f),
            "under_units": total(lambda a, f, d: a - f, under),
            "over_units": total(lambda a, f, d: f - a, over),
            "mae": ratio(missed, weights),
            "wape": ratio(missed, volume),
        }
        return {name: None if value is None else float(value) for name, value in values.items()}


WINDOW = ("n", "msle", "rmsle", "under_share", "over_share", "under_error_share", "near_zero_share")


def assert_figures(found, rows, only=None, **scale):
    """All figures, or `only` some. The two biases are differences, so they cancel digits."""
    expected = figures(rows, **scale)
    for name in only or expected:
        if expected[name] is None:
            assert found[name] is None, name
            continue
        size = {"log_bias": expected["rmsle"], "volume_bias": expected["wape"]}.get(name, 0)
        assert found[name] == pytest.approx(expected[name], rel=1e-11, abs=1e-11 * abs(size)), name


def grouped(items, key):
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups
