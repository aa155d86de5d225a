"""What the layouts work on: the inputs, and the options by which their long form is read."""

from dataclasses import dataclass, replace
from typing import Any, Literal

from logerr_cli.spec import names
from logerr_cli.spec.results import Note
from logerr_cli.spec.settings import Settings
from logerr_cli.spec.tables import Inputs, View

Role = Literal["forecast", "actual"]
ROLES: tuple[Role, Role] = ("forecast", "actual")


@dataclass(frozen=True)
class Draft:
    inputs: Inputs
    settings: Settings
    every_date: bool  # truth rows count, also outside the dates forecast

    def view(self, role: Role) -> View:
        return self.inputs.truth or self.inputs.data if role == "actual" else self.inputs.data

    def given(self, role: Role) -> list[str]:
        """What -f or -a named."""
        return list(self.settings.actual if role == "actual" else self.settings.forecast)

    def words(self, role: Role) -> list[str]:
        """The names that the measure may go by."""
        return self.given(role) or list(names.ACTUAL if role == "actual" else names.FORECAST)

    def has_column(self, role: Role) -> bool:
        """Whether the measure is a column already."""
        view = self.view(role)
        usual = [] if self.given(role) else names.conventional(self.words(role), view.columns)
        return bool(usual) or any(map(view.spelling, self.given(role)))

    def with_view(self, role: Role, view: View) -> "Draft":
        inputs = self.inputs
        changed = replace(inputs, truth=view) if role == "actual" else replace(inputs, data=view)
        return replace(self, inputs=changed)

    def with_options(self, **options: Any) -> "Draft":
        return replace(self, settings=replace(self.settings, **options))

    def noting(self, code: str, message: str) -> "Draft":
        notes = (*self.inputs.notes, Note(code, message))
        return replace(self, inputs=replace(self.inputs, notes=notes))
