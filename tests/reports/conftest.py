from contextlib import chdir

import pytest

from tests.harness import DAY, NIGHT, invoke
from tests.reports.month import Firm, month


@pytest.fixture(scope="session")
def firm(tmp_path_factory):
    """A firm after a month of runs. Tests must not change its database."""
    folder = tmp_path_factory.mktemp("month")
    with chdir(folder), Firm(folder) as firm:
        firm.done = month(firm, every=30)
        yield firm


class Demo:
    """The demo's database, after one of its findings has been closed."""

    now = NIGHT + 3 * DAY

    def __init__(self, db):
        self.db = db
        self.cli("demo")
        self.cli("review", "wrong-amount", "--decision=accepted", "--reason=Agreed.\r\nSee why.")

    def cli(self, *args, now=now):
        return invoke(*args, "--db", self.db, now=now, env={"COLUMNS": "200"})


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """Tests must not change its database."""
    return Demo(tmp_path_factory.mktemp("demo") / "demo.db")
