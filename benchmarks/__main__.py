"""python -m benchmarks [MODULE...]"""

import sys
from importlib import import_module
from pathlib import Path

names = sorted(file.stem for file in Path(__file__).parent.glob("[a-z]*.py"))
for name in sys.argv[1:] or names:
    print(f"\n{name}: work, requests, seconds, CPU seconds, peak MB")
    import_module(f"benchmarks.{name}").main()
