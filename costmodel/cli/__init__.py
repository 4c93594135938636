"""The command line. Each command is a thin call to a Python function, imported only when it runs."""

import re
import sys

import typer

from costmodel.cli import catalog, finance, lab, prefix, replay, scenario, usage
from costmodel.display import to_text
from costmodel.errors import InputError

app = typer.Typer(
    help="Decide whether, and how, LLM prompt caching pays.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (
    lab.lab,
    scenario.breakeven,
    scenario.compare,
    catalog.prices,
    usage.bill,
    usage.collect,
    usage.sample,
    replay.replay,
    replay.advise,
    replay.explain,
    prefix.simulate,
    prefix.diff,
    prefix.breakpoints,
    finance.reconcile,
    finance.variance,
    finance.forecast,
    finance.showback,
    finance.report,
):
    app.command()(command)


def main() -> None:
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        app()
    except InputError as error:
        print(f"Error: {to_text([_as_option(str(error))])}", file=sys.stderr)
        sys.exit(2)


def _as_option(message: str) -> str:
    """The engine names a keyword, and here the user typed an option."""
    found = re.match(r"([a-z_]+)(?=:| must| cannot)", message)
    option = "--" + found[1].replace("_", "-") if found else ""
    typed = found and any(argument.partition("=")[0] == option for argument in sys.argv)
    return option + message[found.end() :] if found and typed else message
