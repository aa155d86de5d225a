"""Finds the view of a result."""

from importlib import import_module

from logerr_cli.rendering.page import Block
from logerr_cli.results import Displayable


def page(result: Displayable) -> list[Block]:
    name = "diagnose" if result.command == "report" else result.command
    return list(import_module(f"{__package__}.{name}").view(result))
