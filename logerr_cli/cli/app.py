"""The commands and their help. Polars is imported only once a command runs."""

import inspect
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from logerr_cli.cli.completion import completer
from logerr_cli.spec.errors import UsageError
from logerr_cli.spec.options import Option, flag_of
from logerr_cli.spec.settings import COMMANDS, Output, Settings
from logerr_cli.spec.version import __version__

# Click keeps the lines of a paragraph that starts with \b.
_HELP = {
    "": (
        "Score forecasts with MSLE and RMSLE, and see what the bare number hides.",
        "score forecasts.csv --by region",
        "rolling forecasts.csv --window 28d",
        "compare forecasts.csv -f current -f candidate",
        "check forecasts.csv --max-rmsle 0.5",
    ),
    "score": (
        "How good is it, overall and by group?",
        "score forecasts.csv",
        "score forecasts.csv -a sales -f predicted --by region --by :month",
        "score submission.csv --truth solution.csv --on id",
        "score forecasts.parquet --by item -o baseline.json",
    ),
    "rolling": (
        "When did it slip?",
        "rolling forecasts.csv --window 7d",
        "rolling forecasts.parquet --window 28 --by item -o windows.parquet",
        "rolling live.csv --window 100 --follow",
    ),
    "changes": (
        "What changed, and who caused it?",
        "changes forecasts.csv --window 28d --by item",
        "changes forecasts.csv --window 7d --by item --end worst --metric wape",
    ),
    "history": (
        "What happened? Actuals and forecasts over time.",
        "history forecasts.csv --where item=milk",
        "history forecasts.csv --by item",
    ),
    "compare": (
        "Which model is better, and is that more than noise?",
        "compare forecasts.csv -f current -f candidate --by region",
        "compare current.csv candidate.csv --fail-if-worse",
        "compare forecasts.csv --naive 7d --id item",
    ),
    "check": (
        "May this model ship? Exits 1 if a rule is broken.",
        "check forecasts.csv --max-rmsle 0.5 --require 'wape < 30%'",
        "check forecasts.csv --by region --require-each 'rmsle <= 0.6'",
        "check forecasts.csv --baseline baseline.json --tolerance 2%",
    ),
    "diagnose": (
        "Where is the error, and does RMSLE suit this data?",
        "diagnose forecasts.csv --by item",
    ),
    "report": (
        "All of it on one page to explore, or in a workbook.",
        "report forecasts.csv --by item -o report.html",
        "report forecasts.csv --by region --by item -o review.xlsx",
    ),
    "explain": ("What does one miss cost, and why?", "explain 100 90", "explain 1 2 --offset 0.5"),
}
_TYPES: dict[str, Any] = {"texts": list[str], "number": float, "count": int, "flag": bool}
_CONTEXT = {"help_option_names": ["-h", "--help"], "max_content_width": 100}
_FILES = "CSV, Parquet, workbook or other data files, folders, globs or URLs; - for standard input."


# The options that every command shares, by heading. The command's own come first.
SECTIONS = {
    "Output": ("output", "format", "dry_run"),
    "Columns": ("actual", "forecast", "model", "time", "cutoff", "weight"),
    "Choosing and adding up rows": ("where", "sum_by"),
    "A second file": ("truth", "on", "sum_truth", "truth_sheet", "wide", "lookup"),
    "Values": ("offset", "near_zero", "negative", "negative_actual", "missing", "na", "logged"),
    "Reading": (
        *("sheet", "header_row", "separator", "decimal", "encoding", "time_format", "time_zone"),
        *("fill_down", "keep_totals", "ignore_case", "keep_case"),
    ),
    "Running": ("config", "scheduler"),
}


class _Command(TyperCommand):
    """Help with headings. Typer has those only in its boxed help, which is slow and cramped."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        heading_of = {name: heading for heading, names in SECTIONS.items() for name in names}
        sections: dict[str, list[tuple[str, str]]] = {
            h: [] for h in ("Arguments", "Options", *SECTIONS)
        }
        for parameter in self.get_params(ctx):
            heading = heading_of.get(str(parameter.name), "Options")
            if record := parameter.get_help_record(ctx):
                usage, meaning = record
                if parameter.param_type_name == "argument":  # without its Python type
                    heading, usage = "Arguments", usage.split()[0]
                sections[heading].append((usage, meaning))
        for heading, records in sections.items():
            if records:
                with formatter.section(heading):
                    formatter.write_dl(records, col_max=24)


def _help(command: str) -> str:
    purpose, *examples = _HELP[command]
    return f"{purpose}\n\n\b\nExamples:\n" + "\n".join(f"  logerr {line}" for line in examples)


def _root(
    context: typer.Context,
    version: Annotated[
        bool | None, typer.Option("--version", help="Show the version and exit.")
    ] = None,
) -> None:
    if version or context.invoked_subcommand is None:
        typer.echo(f"logerr {__version__}" if version else context.get_help(), err=not version)
        raise typer.Exit(0 if version else 2)


def _parameter(name: str, declared: Option) -> inspect.Parameter:
    """Left out, an option is None, so that the config can speak."""
    default = declared.default
    shown = f" Default: {default:{'g' * isinstance(default, float)}}." if default else ""
    option = typer.Option(
        None,
        *filter(None, (declared.short, flag_of(name))),
        help=declared.help + shown,
        metavar=declared.metavar or None,
        show_default=False,
        autocompletion=completer(name, declared),
    )
    annotation = _TYPES.get(declared.kind, str) | None
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=option, annotation=annotation
    )


def _register(app: typer.Typer, name: str) -> None:
    def command(**given: Any) -> int:
        from logerr_cli.cli.commands import run

        return run(name, {key: value for key, value in given.items() if value is not None})

    arguments, options = _arguments(name), options_of(name)
    positional = [
        inspect.Parameter(
            key,
            inspect.Parameter.KEYWORD_ONLY,
            default=typer.Argument(metavar=metavar, help=text),
            annotation=kind,
        )
        for key, (kind, metavar, text) in arguments.items()
    ]
    numbers = {"ignore_unknown_options": "files" not in arguments}  # -5 is a value there
    signature = inspect.Signature([*positional, *(_parameter(*item) for item in options.items())])
    vars(command)["__signature__"] = signature
    command.__annotations__ = {p.name: p.annotation for p in signature.parameters.values()}
    settings = _CONTEXT | numbers
    app.command(
        name, cls=_Command, context_settings=settings, help=_help(name), short_help=_HELP[name][0]
    )(command)


def _arguments(name: str) -> dict[str, tuple[Any, str, str]]:
    if name == "explain":
        return {
            "actual": (float, "ACTUAL", "What happened."),
            "forecast": (float, "FORECAST", "What was forecast."),
        }
    return {"files": (list[str], "FILE", _FILES)}


def options_of(name: str) -> dict[str, Option]:
    """The command's own first."""
    common = Settings.declared()
    if name == "explain":
        return {
            "offset": common["offset"],
            **{k: Output.declared()[k] for k in ("output", "format")},
        }
    settings, output = COMMANDS[name]
    own = {key: value for key, value in settings.declared().items() if key not in common}
    order = [name for names in SECTIONS.values() for name in names]
    every = own | output.declared() | common
    return dict(
        sorted(every.items(), key=lambda item: order.index(item[0]) if item[0] in order else -1)
    )


def dispatch(arguments: list[str]) -> int:
    # Building the other commands would only add to start-up.
    names = [name for name in (*COMMANDS, "explain") if [name] == arguments[:1]]
    app = typer.Typer(
        help=_help(""),
        rich_markup_mode=None,  # plain help starts in half the time
        pretty_exceptions_enable=False,
        context_settings=_CONTEXT,
        add_completion=not names,
    )
    app.callback(invoke_without_command=True)(_root)
    for name in names or (*COMMANDS, "explain"):
        _register(app, name)
    try:
        return int(app(arguments, prog_name="logerr", standalone_mode=False) or 0)
    except typer.TyperException as error:
        hint = "See logerr --help, or logerr COMMAND --help."
        raise UsageError(error.format_message(), hint) from None
