"""The tutorial: the notebook that ships with the package, run here and shown without its code."""

import ast
import json
from collections.abc import Iterator
from html import escape

import mistune

from costmodel.charts.plot import Plot
from costmodel.display import Block, Shown
from costmodel.lab.page import Markup, Page, Section
from costmodel.lab.server import NOTEBOOKS

Output = Plot | Markup | list[Block]


class Tutorial(Page):
    def sections(self) -> Iterator[Section]:
        for number, output in enumerate(self.workspace.once("tutorial", (), lambda: list(_outputs()))):
            yield Section(str(number), lambda output=output: output, 360)  # type: ignore[misc]


def _outputs() -> Iterator[Output]:
    names: dict[str, object] = {}
    for cell in json.loads((NOTEBOOKS / "tutorial.ipynb").read_text("utf-8"))["cells"]:
        source = "".join(cell["source"])
        if cell["cell_type"] == "markdown":
            linked = source.replace("(app.ipynb)", "(#page=breakeven)").replace("(usage.ipynb)", "(#page=usage)")
            yield Markup(f'<div class="pcl-prose">{mistune.html(linked)}</div>')
            continue
        *steps, last = ast.parse(source).body
        exec(compile(ast.Module(steps, []), "tutorial", "exec"), names)
        # A chart stays a plain specification, which the page draws in its own theme.
        result = eval(ast.unparse(last).removesuffix(".figure()"), names)
        if isinstance(result, Shown | Plot):
            yield result if isinstance(result, Plot) else result.blocks()
        else:
            yield Markup(f'<p class="pcl-output">{escape(str(result))}</p>')


PAGE = Tutorial
