"""The lab's addresses on JupyterLab's server. All of them need its token."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from jupyter_server.base.handlers import JupyterHandler
from tornado import web

from costmodel.charts.script import plotly_script
from costmodel.lab.server import APP, WEB
from costmodel.lab.worker import Worker

_TYPES = {"html": "text/html", "js": "text/javascript", "css": "text/css"}
_TURNS = ThreadPoolExecutor(1)


class _Files(JupyterHandler):
    @web.authenticated
    def get(self, name: str = "index.html") -> None:
        self.set_header("Content-Type", f"{_TYPES[name.rpartition('.')[2]]}; charset=utf-8")
        self.xsrf_token  # noqa: B018 (reading it sets the cookie that the page's requests need)
        self.finish(plotly_script() if name == "plotly.js" else (WEB / name).read_bytes())


class _Answers(JupyterHandler):
    """A request and its reply are each a line of JSON, then the bytes of any file."""

    def initialize(self, worker: Worker) -> None:
        self._worker = worker

    @web.authenticated
    def get(self) -> None:
        self.finish("alive")

    @web.authenticated
    async def post(self) -> None:
        head, _, data = self.request.body.partition(b"\n")
        head, data = await asyncio.wrap_future(_TURNS.submit(self._worker.ask, head, data))
        self.set_header("Content-Type", "application/octet-stream")
        self.finish(b"\n".join([head, data]))


def handlers(worker: Worker) -> list[tuple[object, ...]]:
    return [
        (APP, _Files),
        (APP + r"/(lab\.js|lab\.css|plotly\.js)", _Files),
        (APP + "/answer", _Answers, {"worker": worker}),
    ]
