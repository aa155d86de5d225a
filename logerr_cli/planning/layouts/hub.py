"""A forecast hub: a folder for each team, whose files hold quantiles in a column `value`."""

from pathlib import PurePath

from logerr_cli.planning.layouts.draft import Draft
from logerr_cli.spec import names
from logerr_cli.spec.tables import View

_ACTUALS = ("oracle_value", "observation", "value")


def is_hub(view: View) -> bool:
    needed = (("value",), names.OUTPUT_TYPE, names.QUANTILE)
    return all(names.conventional(spellings, view.columns) for spellings in needed)


def lay_out(draft: Draft) -> Draft:
    data, truth, settings = draft.inputs.data, draft.inputs.truth, draft.settings
    if truth is None or not is_hub(data):
        return draft
    if not settings.forecast:
        draft = draft.with_options(forecast=["value"])
    if not settings.actual:
        draft = draft.with_options(actual=names.conventional(_ACTUALS, truth.columns)[:1])
    teams = {file.constants[names.FOLDER] for file in data.table.files}
    named_for_teams = all(
        f"-{file.constants[names.FOLDER]}." in PurePath(file.name).name for file in data.table.files
    )
    model = names.conventional(["model_id"], data.columns)
    if len(teams) > 1 and not model and (named_for_teams or not settings.forecast):
        model = [names.FOLDER]
    elif settings.forecast:
        model = []
    elif named_for_teams:
        model = model or [names.FOLDER]
    is_told = settings.model or {names.FILE, *model} & set(map(names.fold, settings.by))
    return draft if is_told or not model else draft.with_options(model=model[0])
