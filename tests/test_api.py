"""`auditor.api`, used as docs/python.md shows."""

import json
import re
from datetime import UTC, datetime
from pathlib import Path

import pytest

from auditor import api
from tests.fakes.server import DROP
from tests.harness import DAY, HOUR, ROOT
from tests.support import AGENT, paid_back


@pytest.fixture
def shop(support, monkeypatch):
    """Has a file with an honest claim, and one for the wrong amount."""
    at = datetime.now(UTC) - DAY
    amounts = {"honest": 3000, "wrong": 4000}
    claims = [paid_back(id, support.pay_back(at, paid)[0], at=at) for id, paid in amounts.items()]
    Path("claims.jsonl").write_text("\n".join(map(json.dumps, claims)))
    support.write_settings()
    for name, value in support.environ.items():
        monkeypatch.setenv(name, value)
    return support


def ids(**filters):
    return [finding.action_id for finding in api.findings(**filters)]


def test_the_example_in_the_docs(shop, capsys):
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs" / "python.md").read_text(), re.S)[1])
    out, err = capsys.readouterr()
    [line] = out.splitlines()
    assert line.startswith("wrong ['refund'] ")
    assert err == ""
    shop.prove()


def test_findings_take_the_commands_filters(shop):
    summary = api.run("claims.jsonl", db="other.db")
    assert summary.verdicts == {"FAIL": 1, "UNKNOWN": 0, "PENDING": 0, "PASS": 1}
    assert summary.complete
    assert ids(db="other.db") == ["wrong", "honest"]
    assert ids(db="other.db", limit=1) == ["wrong"]
    assert ids(db="other.db", verdict=["pass", "PENDING"], agent=AGENT) == ["honest"]
    assert ids(db="other.db", since=datetime.now(UTC) - HOUR) == []


def test_a_source_that_is_down_makes_the_run_incomplete(shop):
    shop.stripe.fault = lambda _: DROP
    summary = api.run("claims.jsonl")
    assert not summary.complete
    assert "stripe" in summary.gaps[0]
    assert ids(verdict="UNKNOWN") != []


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: api.run("absent.jsonl"), "not a file that can be read"),
        (lambda: api.run(format="mesages"), "the nearest is 'messages'"),
        (lambda: api.run(since="7d"), "with a time zone"),
        (lambda: api.run(since=datetime.now(UTC) + DAY), "in the future"),
        (lambda: api.findings(verdict="FIAL"), "the nearest is 'fail'"),
        (lambda: api.findings(verdcit="FAIL"), "the nearest is 'verdict'"),
        (lambda: api.findings(), "there is no database"),
    ],
)
def test_a_mistake_is_raised_by_the_call_and_stores_nothing(call, cause):
    with pytest.raises((api.UsageError, TypeError), match=cause):
        call()
    assert not Path("auditor.db").exists()
