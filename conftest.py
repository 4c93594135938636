"""Every test, and every kernel and server that one starts, gets an empty home folder in place of the user's."""

import os
import tempfile

_HOME = tempfile.TemporaryDirectory(prefix="home-", ignore_cleanup_errors=True)


def pytest_configure():
    for name in [name for name in os.environ if name.startswith(("JUPYTER", "IPYTHON", "XDG_"))]:
        del os.environ[name]
    os.environ |= dict.fromkeys(("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"), _HOME.name)


def pytest_unconfigure():
    _HOME.cleanup()
