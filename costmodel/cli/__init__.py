"""The command line. Each command is a thin call to the Python function of the same job."""

import gc
import os
import re
import sys

from costmodel.cli.commands import app
from costmodel.display import to_text
from costmodel.errors import InputError


def main() -> None:
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    # Nothing here multiplies matrices or makes many cycles, and both of these show in a short command's time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(100_000)
    try:
        app(prog_name="costmodel")
    except InputError as error:
        print(f"Error: {to_text([_as_option(str(error))])}", file=sys.stderr)
        sys.exit(2)
    finally:
        gc.freeze()  # spares a last collection on the way out


def _as_option(message: str) -> str:
    """The engine names a keyword, and here the user typed an option."""
    found = re.match(r"([a-z_]+)(?=:| must| cannot)", message)
    option = "--" + found[1].replace("_", "-") if found else ""
    typed = found and any(argument.partition("=")[0] == option for argument in sys.argv)
    return option + message[found.end() :] if found and typed else message
