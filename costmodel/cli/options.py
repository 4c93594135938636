"""Every option, once. Values stay text, so that the engine parses `20k` and `4m30s` in one place."""

from pathlib import Path
from typing import Any

import click

from costmodel.keywords import KEYWORDS

_REPEATED = ("prices", "keep")
PRICING = "on currency fx prices json"
PATHS = click.Argument(["source"], nargs=-1, required=True, type=Path, metavar="PATH...")
PATH = click.Argument(["source"], type=Path, metavar="PATH")


def option(name: str, help: str = "", metavar: str = "") -> click.Option:
    """A name that ends in `!` is required. `help` and `metavar` replace the usual ones."""
    bare = name.removesuffix("!")
    usual_metavar, usual_help = KEYWORDS[bare]
    settings: dict[str, Any] = {"metavar": metavar or usual_metavar} if usual_metavar else {"is_flag": True}
    flag = "--" + bare.replace("_", "-")
    return click.Option([flag], help=help or usual_help, required=name != bare, multiple=bare in _REPEATED, **settings)


def output_file(help: str, name: str = "output", required: bool = True) -> click.Option:
    return click.Option(["-o", "--output", name], help=help, required=required, type=Path, metavar="FILE")
