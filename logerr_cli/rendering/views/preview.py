"""`--dry-run`: the query, for its user."""

from collections.abc import Iterator

import polars as pl

from logerr_cli.rendering.page import NONE, Block, Heading, Table, Text, label
from logerr_cli.spec.errors import listed
from logerr_cli.spec.results import Preview
from logerr_cli.spec.rows import KEY


def view(preview: Preview) -> Iterator[Block]:
    for role, name, how in preview.inputs:
        yield Heading(f"{name} holds the {role}")
        yield Text(f"{how}.", "quiet")
        own = [
            (column or "(no name)", part) for file, column, part in preview.columns if file == name
        ]
        used = [[column, part] for column, part in own if part != "not used"]
        if used:
            yield Table(["Column", "Part"], used, 2)
        if unused := [column for column, part in own if part == "not used"]:
            yield Text(f"Not used: {listed(unused, 30)}.", "quiet")
    rules = "; ".join(preview.rules)
    yield Text(f"{rules[0].upper()}{rules[1:]}.", apart=True)
    yield from (Text(note.message) for note in preview.notes)
    if (rows := preview.first_rows).height:
        yield Heading("The first rows")
        values = rows.select(pl.col(pl.Float64)).columns
        labels = rows.width - len(values)
        cells = [
            [
                str(row[0]),
                *map(label, row[1:labels]),
                *(NONE if v is None else f"{v:,.10g}" for v in row[labels:]),
            ]
            for row in rows.iter_rows()
        ]
        yield Table([name.removeprefix(KEY) for name in rows.columns], cells, labels)
    yield Text("Nothing was scored.", "quiet", apart=True)
