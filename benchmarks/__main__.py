"""Print the tables of docs/performance.md. Usage: python -m benchmarks SCRATCH_FOLDER [peers features scale pages]"""

import importlib
import sys
from pathlib import Path

if len(sys.argv) < 2:
    raise SystemExit(__doc__)
scratch = Path(sys.argv[1]).resolve()
scratch.mkdir(parents=True, exist_ok=True)
for group in sys.argv[2:] or ("peers", "features", "scale", "pages"):
    importlib.import_module(f"benchmarks.{group}").run(scratch)
