"""Serve the lab from JupyterLab's own server, on loopback and behind a token."""

import filecmp
import os
import secrets
import shutil
import socket
import sys
import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path

from costmodel.errors import InputError
from costmodel.lab.worker import Worker

NOTEBOOKS = Path(__file__).parent.parent / "notebooks"
WEB = Path(__file__).with_name("web")
PRICES_VARIABLE = "COSTMODEL_LAB_PRICES"
"""How the command tells notebooks of its price overlays."""
MAX_UPLOAD = 256 * 2**20
_HOST, APP = "127.0.0.1", "/app"
_NO_OTHER_HOSTS = "default-src 'self' 'unsafe-inline' 'unsafe-eval' blob: data:; frame-ancestors 'self'"


def copy_notebooks(folder: Path) -> None:
    """Add the notebooks that the folder lacks. One that is there is the user's, and stays."""
    try:
        for source in NOTEBOOKS.rglob("*.ipynb"):
            target = folder / source.relative_to(NOTEBOOKS)
            if ".ipynb_checkpoints" not in source.parts and not os.path.lexists(target):
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source, target)
    except OSError as error:
        raise InputError(f"Cannot put the notebooks in {folder}: {error.strerror}.") from None


def serve(
    folder: Path | None = None, port: int | None = None, browser: bool = True, prices: Sequence[str] = ()
) -> None:
    if prices:
        from costmodel.catalog.catalog import load_catalog

        load_catalog(list(prices))
    port, token = _free_port(port), secrets.token_hex(24)
    root = folder.expanduser().resolve() if folder else Path(tempfile.mkdtemp(prefix="prompt-cache-lab-"))
    copy_notebooks(root)
    overlays, started_in = [str(Path(path).expanduser().resolve()) for path in prices], Path.cwd()
    os.environ |= {PRICES_VARIABLE: os.pathsep.join(overlays), "JUPYTER_TOKEN": token, "JUPYTER_PREFER_ENV_PATH": "1"}
    # This folder's settings turn off the prompt about Jupyter's news.
    folders = [os.environ.get("JUPYTER_CONFIG_PATH"), str(Path(__file__).with_name("jupyter"))]
    os.environ["JUPYTER_CONFIG_PATH"] = os.pathsep.join(filter(None, folders))
    # Python and Jupyter run scripts that they find in the current folder, which may be a stranger's.
    os.chdir(root)
    worker = Worker(str(started_in), overlays)  # it loads while the server does
    try:
        _run(root, port, token, browser, worker)
    finally:
        worker.stop()
        os.chdir(started_in)
        if folder is None:
            _remove_if_untouched(root)


def _run(root: Path, port: int, token: str, browser: bool, worker: Worker) -> None:
    # jsonschema would spend most of a second building this optional parser of IRIs, which nothing here checks.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    from jupyter_core.paths import jupyter_runtime_dir
    from jupyterlab.labapp import LabApp
    from traitlets.config import Config

    from costmodel.lab.handlers import handlers

    settings = {
        "headers": {"Content-Security-Policy": _NO_OTHER_HOSTS},
        "websocket_max_message_size": MAX_UPLOAD,
    }
    both = {"open_browser": browser, "log_level": "ERROR", "default_url": APP}
    config: dict[str, dict[str, object]] = {
        "ServerApp": both | {"ip": _HOST, "port": port, "port_retries": 0, "root_dir": str(root), "allow_root": True},
        "LabApp": both | {"extension_manager": "readonly", "check_for_updates_class": "jupyterlab.NeverCheckForUpdate"},
    }
    # Other users of the machine can reach a TCP port. A socket file is private, but its path must be short.
    if os.name == "posix" and len(jupyter_runtime_dir().encode()) < 48:
        config["KernelManager"] = {"transport": "ipc"}
    config["ServerApp"] |= {"tornado_settings": settings, "terminals_enabled": False, "max_body_size": MAX_UPLOAD}
    with warnings.catch_warnings(record=True):  # Jupyter warns of its own deprecated settings
        server = LabApp.initialize_server([], config=Config(config))
    server.web_app.add_handlers(".*$", handlers(worker))
    address = f"http://{_HOST}:{port}"
    lines = [f"The lab:    {address}{APP}?token={token}", f"JupyterLab: {address}/lab?token={token}"]
    lines += [f"Notebooks:  {root}", "Press Ctrl+C twice to stop."]
    server.io_loop.add_callback(print, "\n".join(lines), flush=True)
    server.start()


def _free_port(wanted: int | None) -> int:
    for port in [wanted] if wanted else range(8888, 8988):
        try:
            socket.create_server((_HOST, port)).close()
        except OSError:
            continue
        return port
    raise InputError(f"port: {wanted or 'every port from 8888'} is in use. Choose another with --port.")


def _remove_if_untouched(root: Path) -> None:
    def is_ours(path: Path) -> bool:
        original = NOTEBOOKS / path.relative_to(root)
        return ".ipynb_checkpoints" in path.parts or (original.is_file() and filecmp.cmp(path, original, shallow=False))

    if all(is_ours(path) for path in root.rglob("*") if path.is_file()):
        shutil.rmtree(root, ignore_errors=True)
    else:
        print(f"Your changes are in {root}. Move them somewhere lasting, and open that with `costmodel lab DIR`.")
