"""`--dry-run`: the query, for its user."""

from collections.abc import Iterator

import polars as pl

from logerr_cli.rendering.page import NONE, Block, Column, Heading, Table, Text, label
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
            names, parts = zip(*used, strict=True)
            yield Table([Column("Column", names, "prose"), Column("Part", parts, "prose")])
        if unused := [column for column, part in own if part == "not used"]:
            yield Text(f"Not used: {listed(unused, 30)}.", "quiet")
    rules = "; ".join(preview.rules)
    yield Text(f"{rules[0].upper()}{rules[1:]}.", apart=True)
    yield from (Text(note.message) for note in preview.notes)
    if (rows := preview.first_rows).height:
        yield Heading("The first rows")
        yield Table(list(map(_column, rows)))
    yield Text("Nothing was scored.", "quiet", apart=True)


def _column(values: pl.Series) -> Column:
    if values.dtype == pl.String:
        return Column(values.name.removeprefix(KEY), list(map(label, values)), "label")
    spelling = ",.10g" if values.dtype == pl.Float64 else "d"
    return Column(values.name, [NONE if v is None else format(v, spelling) for v in values])
