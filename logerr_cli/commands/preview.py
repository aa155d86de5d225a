"""`--dry-run`: how the input would be read."""

import polars as pl

from logerr_cli.reading.batches import detach
from logerr_cli.running import accounts
from logerr_cli.running.plan import build, reading_steps
from logerr_cli.spec import names
from logerr_cli.spec import rows as s
from logerr_cli.spec.errors import counted, listed
from logerr_cli.spec.findings import Finding
from logerr_cli.spec.labels import as_text
from logerr_cli.spec.query import Query
from logerr_cli.spec.results import Preview
from logerr_cli.spec.tables import Field, View

FIRST_ROWS = 5


def preview(query: Query) -> Preview:
    rows, findings = _first_rows(query)
    inputs, settings = query.inputs, query.settings
    roles = {"forecasts": inputs.data, "truth": inputs.truth, "lookup": inputs.lookup}
    views = {role: view for role, view in roles.items() if view}
    negative = f"negative values: {settings.negative}"
    if settings.negative_actual:
        negative += f", and negative actuals: {settings.negative_actual}"
    return Preview(
        inputs=[(role, view.name, _how_read(view)) for role, view in views.items()],
        columns=[
            (view.name, column, part)
            for view in views.values()
            for column, part in _parts(query, view).items()
        ],
        rules=[
            *(f"rows are kept where {condition}" for condition in settings.where),
            f"missing values: {settings.missing}",
            negative,
        ],
        notes=[*query.notes, *accounts.on_lines(findings, inputs)],
        first_rows=rows,
    )


def _how_read(view: View) -> str:
    file = view.table.files[0]
    facts = [file.format, *file.quirks(), f"about {counted(view.table.rows, 'row')}"]
    if view.measure:
        facts.append(f"those where {view.measure.column} is {listed(view.measure.labels)}")
    if view.melt and view.melt.name:
        facts.append(f"a row for each {view.melt.name}: {listed(view.melt.labels, 3)}")
    return ", ".join(facts)


def _parts(query: Query, view: View) -> dict[str, str]:
    """What each of an input's columns is used for."""
    columns, inputs = query.columns, query.inputs
    side = {id(inputs.data): 0, id(inputs.truth): 1}.get(id(view))
    parts = {
        "actual": columns.actuals if view is (inputs.truth or inputs.data) else (),
        "forecast": columns.forecasts if view is inputs.data else (),
        "model": [columns.model],
        "pairs the files": [pair[side] for pair in columns.pairing.keys]
        if side is not None
        else (),
        "time": [columns.time],
        "cutoff": [columns.cutoff],
        "weight": [columns.weight],
        "group": columns.by,
        "kept apart in sums": columns.apart if columns.sum_by else (),
        "summed by": columns.sum_by,
        "identifies a row": [
            *query.row_ids.values(),
            *(f.column for f in query.unique_ids.values()),
        ],
        "identifies a series": query.series.values(),
        "filter": [condition.column for condition in query.conditions],
        "level": [field.column for field in query.medians.fields.values()] if query.medians else (),
    }
    used: dict[str, list[str]] = {}
    for part, named in parts.items():
        for name in filter(None, named):
            used.setdefault(names.fold(name), []).append(part)
    return {c: ", ".join(used.get(names.fold(c), ["not used"])) for c in view.columns}


def _first_rows(query: Query) -> tuple[pl.DataFrame, list[Finding]]:
    """As they would be scored, under the user's names, before any policy or sum."""
    columns = query.columns
    keys = [ours for ours, _ in columns.pairing.keys]
    query = query.reading(
        {s.key(c): Field(c, "label") for c in keys if s.key(c) not in query.fields}
    )
    batches, found, wanted = [], [], FIRST_ROWS * len(columns.forecasts)
    for batch in build(query, reading_steps(query)).head(1000 * wanted).collect_batches():
        rows, findings = detach(batch)
        accounts.raise_faults(findings, query.inputs)
        batches.append(rows)
        found += findings
    if not batches:
        return pl.DataFrame(), found
    rows = pl.concat(batches)
    rows = rows.sort(s.place(rows), maintain_order=True).head(wanted)
    labels = [name for name in rows.columns if name.startswith(s.KEY)]
    labels += [s.TIME] if query.time and s.key(query.time) not in labels else []
    values = [name for name in (s.ACTUAL, s.FORECAST, s.WEIGHT) if name in rows]
    lines = [query.inputs.locate(at)[1] for at in rows.select(s.place(rows)).to_series()]
    texts = (as_text(rows[name]) for name in (s.MODEL, *labels))
    return pl.DataFrame([pl.Series("line", lines, pl.Int64), *texts, *rows[values]]), found
