"""The command that opens the lab."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from costmodel.cli.options import Prices


def lab(
    folder: Annotated[
        Path | None, Argument(help="Keep editable copies of the notebooks here.", metavar="[DIR]")
    ] = None,
    port: Annotated[int | None, Option(help="Default: the first free port from 8888.", min=1, max=65535)] = None,
    browser: Annotated[bool, Option(help="Open a browser.")] = True,
    prices: Prices = None,
) -> None:
    """Open the lab, with live sliders and JupyterLab on one local server."""
    from costmodel.lab.server import serve

    serve(folder, port, browser, prices or [])
