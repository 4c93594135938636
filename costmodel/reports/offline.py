"""What the pages with offline sliders share: their frame, their copy of plotly.js, and how they are saved."""

import re
from collections.abc import Callable
from pathlib import Path

import jinja2
from markupsafe import Markup

from costmodel.charts.script import plotly_script
from costmodel.errors import InputError
from costmodel.files import PathLike, replacing


def render(template: str, **values: object) -> str:
    pages = jinja2.Environment(autoescape=True, loader=jinja2.FileSystemLoader(Path(__file__).parent))
    return pages.get_template(template).render(**values, script=Markup(plotly_script().decode()))


def without_pointers(note: str) -> str:
    """A note may point to an input that the page's reader cannot change."""
    return re.sub(r" \(see \w+\)", "", note)


def save_page(page: PathLike, make: Callable[[], str]) -> Path:
    if Path(page).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{page}: a page's name must end in .html.")
    text = make()
    with replacing(page) as scratch:
        scratch.write_text(text, encoding="utf-8")
    return Path(page)
