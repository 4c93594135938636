"""The script that draws charts in a browser."""

import importlib.util
from pathlib import Path


def plotly_script() -> bytes:
    """The plotly.js that the Python package ships, read without importing that package."""
    spec = importlib.util.find_spec("plotly")
    assert spec and spec.origin
    return (Path(spec.origin).parent / "package_data" / "plotly.min.js").read_bytes()
