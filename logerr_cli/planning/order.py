"""The order of labels that are times, steps or sizes."""

import polars as pl

from logerr_cli.spec import names
from logerr_cli.spec.errors import DataError
from logerr_cli.spec.query import Query

_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


def in_natural_order(query: Query, column: str, labels: pl.Series) -> list[str] | None:
    """The distinct labels of a column; None if it is one whose labels have no order."""
    holder, columns = query.inputs.holder(column), query.columns
    is_step = (
        column in (columns.time, *columns.apart, names.HORIZON)
        or names.slug(column) in names.LOOSE_TIME
    )
    is_date = holder is not None and holder.kind(column) == "date"
    if not (is_step or is_date or column in (*names.PERIODS, names.MAGNITUDE)):
        return None
    labels = labels.drop_nulls().unique().sort()
    if column in (":weekday", names.MAGNITUDE):
        return sorted(labels, key=(_WEEKDAYS if column == ":weekday" else names.BANDS).index)
    if column in names.PERIODS:
        return labels.to_list()
    order = labels.cast(pl.Float64, strict=False)
    if holder and holder.melt and holder.is_made(column):
        order = labels.replace_strict(holder.melt.labels, holder.melt.times, default=None)
    if holder and is_date and order.has_nulls():
        try:
            order = holder.table.parse_times(
                labels.to_list(), None if holder.is_made(column) else column
            )
        except DataError:  # the groups stand, whichever of day and month comes first
            return None
    return None if order.has_nulls() else labels[order.arg_sort()].to_list()
