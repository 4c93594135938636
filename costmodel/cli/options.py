"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option


def text(help: str, metavar: str, *names: str) -> Any:
    """An option kept as text, so that the engine parses `20k` and `4m30s` in one place."""
    return Option(*names, help=help, metavar=metavar, show_default=False)


Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
On = Annotated[str | None, text("Price date, or a time with a zone. Default: today.", "DATE")]
Currency = Annotated[str, Option(help="Which native price list to use.", metavar="CODE")]
Fx = Annotated[str | None, text("Convert other lists at your rate, such as USD/CNY=7.1.", "RATE")]
Prices = Annotated[list[Path] | None, text("Overlay your own rates. Can be repeated.", "FILE")]

Paths = Annotated[list[Path], Argument(help="Logs, exports or archives: files or folders.", metavar="PATH...")]
By = Annotated[str, text("Group by model, day, month, thread or any tag, with commas between.", "KEYS")]
Tz = Annotated[str, Option(help="Time zone of days and months, such as Asia/Shanghai.", metavar="ZONE")]
Columns = Annotated[
    str | None,
    text("Map your table's columns, such as input_with_cache=prompt,cache_read=cached,output=out.", "MAP"),
]
Teams = Annotated[Path | None, text("A table that maps a tag, such as a key or project, to teams.", "FILE")]
Thread = Annotated[str | None, text("The column that names each conversation.", "COLUMN")]
Ttl = Annotated[str | None, text("Cache lifetime, such as 5m, 1h, auto or none.", "DURATION")]
KeepAlive = Annotated[str | None, text("Send up to this many pings after each request.", "K")]
PingEvery = Annotated[str | None, text("Time between pings. Default: 90% of the TTL.", "DURATION")]
Model = Annotated[str | None, text("Use this model instead of the recorded one.", "NAME")]
