"""The layouts, in the order in which they are tried."""

from collections.abc import Callable

from logerr_cli.planning.layouts import (
    hub,
    libraries,
    measure_rows,
    series_columns,
    two_headers,
    value_column,
    wide,
)
from logerr_cli.planning.layouts.draft import Draft

# Each returns the draft unchanged unless it recognises it, and may build on those before it.
LAYOUTS: tuple[Callable[[Draft], Draft], ...] = (
    measure_rows.lay_out,
    two_headers.lay_out,
    series_columns.lay_out,
    wide.lay_out,
    value_column.lay_out,
    hub.lay_out,
    libraries.lay_out,
)


def lay_out(draft: Draft) -> Draft:
    for layout in LAYOUTS:
        draft = layout(draft)
    return draft
