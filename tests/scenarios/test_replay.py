"""The recorded scenarios, through the real SDK, transport and connector."""

import re

import pytest

from tests.record import record_all
from tests.scenarios.coinbase import SCENARIOS
from tests.world import ROOT, World

FIXTURES = ROOT / "fixtures"


@pytest.mark.parametrize("name", SCENARIOS)
def test_scenario(name, tmp_path, cb):
    SCENARIOS[name](World(tmp_path, cb, FIXTURES / "coinbase" / name, replay=True))
    assert cb.requests == []


def contents(folder):
    """Concurrent requests are written in whichever order they finish."""
    files = (file for file in folder.glob("*/**/*.*") if "__pycache__" not in file.parts)
    return {f.relative_to(folder): sorted(f.read_text().splitlines()) for f in files}


def test_fixtures_are_what_the_fakes_give_today(tmp_path):
    record_all(tmp_path)
    assert contents(tmp_path) == contents(FIXTURES), "run `make fixtures`"


def test_fixtures_hold_no_credentials():
    text = "".join(line for lines in contents(FIXTURES).values() for line in lines)
    assert "order_id" in text
    assert not re.search(r"Bearer|eyJ[\w-]+\.eyJ|PRIVATE KEY|apiKeys/", text)
