"""The one process that holds the workspace and answers every tab, so that a long job never stalls JupyterLab."""

import contextlib
import multiprocessing
import os
import signal
import threading
import traceback
from collections.abc import Sequence
from multiprocessing.connection import Connection

import msgspec

_IDLE_SECONDS = 0.6
_LOST = "The lab's engine stopped, perhaps for want of memory, and has been started again. Try a smaller input."


class Worker:
    def __init__(self, folder: str, prices: Sequence[str]) -> None:
        """`folder` is where typed paths start from."""
        self._arguments = folder, list(prices)
        self._turn, self._is_stopped = threading.Lock(), False
        self._start()

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs, *self._arguments))
        self._process.start()
        theirs.close()

    def ask(self, head: bytes, data: bytes) -> tuple[bytes, bytes]:
        try:
            self._pipe.send((head, data))
            return self._pipe.recv()
        except (EOFError, OSError):
            with self._turn:  # a request that was cut off by `stop` must not leave a new process behind
                if not self._is_stopped:
                    self._start()
            return _failure(_LOST)

    def stop(self) -> None:
        with self._turn:
            self._is_stopped = True
        self._pipe.close()
        self._process.join(2)
        self._process.kill()


def _failure(message: str) -> tuple[bytes, bytes]:
    return msgspec.json.encode({"failed": message}), b""


def _serve(pipe: Connection, folder: str, prices: list[str]) -> None:
    """It ends when the pipe closes, however the server stopped."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    from costmodel.lab.views import PAGES, Request, reply_to
    from costmodel.lab.workspace import Workspace

    os.chdir(folder)
    workspace = Workspace(prices)

    def answer(head: bytes, data: bytes = b"") -> tuple[bytes, bytes]:
        try:
            return tuple(reply_to(workspace, head, data))  # type: ignore[return-value]
        except Exception as error:  # one bad request must not end the others
            traceback.print_exc()
            return _failure(f"Something went wrong: {error}")

    # The first answer of each page pays for its imports and its sample, so give those while nobody is waiting.
    cold, patience = [msgspec.json.encode(Request(page)) for page in PAGES], 0.0
    with contextlib.closing(workspace), contextlib.suppress(EOFError, BrokenPipeError):
        while True:
            while cold and not pipe.poll(patience):
                answer(cold.pop(0))
            pipe.send(answer(*pipe.recv()))
            patience = _IDLE_SECONDS
