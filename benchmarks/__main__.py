"""python -m benchmarks [MODULE...]"""

import sys
from compileall import compile_dir
from importlib import import_module
from pathlib import Path

# pip compiles what it installs, the peers included. A checkout is not always compiled.
for package in ("auditor", "connectors"):
    compile_dir(Path(__file__).parent.parent / package, quiet=1)

names = sorted(file.stem for file in Path(__file__).parent.glob("[a-z]*.py"))
for name in sys.argv[1:] or names:
    print(f"\n{name}: work, requests, seconds, CPU seconds, peak MB")
    import_module(f"benchmarks.{name}").main()
