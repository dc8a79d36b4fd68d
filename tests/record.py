"""Records every fixture again, by playing the scenarios against the fakes with `--record`."""

import shutil
import tempfile
from pathlib import Path

from tests.fakes.coinbase import FakeCoinbase
from tests.scenarios.coinbase import SCENARIOS
from tests.scenarios.demo import demo
from tests.world import BY_PREFIX, ROOT, World


def record(scenario, fixture):
    shutil.rmtree(fixture, ignore_errors=True)
    with tempfile.TemporaryDirectory() as folder, FakeCoinbase() as cb:
        return scenario(World(Path(folder), cb, fixture))


def record_all(fixtures):
    shutil.rmtree(fixtures / "coinbase", ignore_errors=True)
    for name, scenario in SCENARIOS.items():
        record(scenario, fixtures / "coinbase" / name)
    order = record(demo, fixtures / "demo")
    for copy in (fixtures / "demo").glob("*/auditor.toml"):
        copy.unlink()
    (fixtures / "demo" / "auditor.toml").write_text(BY_PREFIX)
    (fixtures / "demo" / "one-trade" / "order.txt").write_text(order + "\n")


if __name__ == "__main__":
    record_all(ROOT / "fixtures")
