"""`auditor trends`, and the extra fields of claims."""

import json
from contextlib import closing

import pytest

from auditor.store.database import connect
from auditor.store.trends import is_reported
from tests.harness import DAY, NIGHT, T0
from tests.support import paid_back

NOW = NIGHT + 13 * DAY


@pytest.fixture
def weeks(support):
    """Version 9 gets two of four wrong in one week, and version 10 one of four in the next."""
    claims = []
    for week, version in enumerate([9, "10"]):
        for n in range(4):
            at = T0 + (7 * week + n) * DAY
            refund, _ = support.pay_back(at, 4000 if n < 2 - week else 3000)
            claims.append(paid_back(f"r{week}{n}", refund, at=at, agentVersion=version))
    claims.append(paid_back("plain", support.pay_back()[0]))
    support.run(claims, now=NOW)
    return support


def trends(support, *args):
    return json.loads(support.cli("trends", *args, "--format", "json", now=NOW).out)


def test_the_rate_by_week_against_the_period_before_and_by_a_field(weeks):
    found = trends(weeks, "--by", "Agent-Version")
    by_week = {week["start"]: week["failure_rate"] for week in found["weeks"]}
    assert by_week == {"2026-11-30": 0.4, "2026-12-07": 0.25}
    by_value = [(each["value"], each["failure_rate"]) for each in found["values"]]
    assert by_value == [("9", 0.5), ("10", 0.25), ("", 0)]
    assert found["before"]["failure_rate"] is None
    later = json.loads(weeks.cli("trends", "--format=json", now=T0 + 34 * DAY).out)
    assert later["period"]["actions"] == 4
    assert later["before"]["actions"] == 5
    text = weeks.cli("trends", "--since=2026-12-07", "--until=2026-12-14", now=NOW).out
    assert "25.0%, down from 40.0% in the period before" in text
    text = weeks.cli("trends", "--by=agent_version", now=T0 + 90 * DAY).out
    assert "These rates are of the actions from 2026-12-01 to 2026-12-11." in text
    rows = weeks.cli("trends", "--by=agent_version", "--format=csv", now=NOW).out.splitlines()
    assert rows[:2] == ["value,actions,FAIL,UNKNOWN,PENDING,PASS,failure_rate", "9,4,2,0,0,2,0.5"]


def test_fields_filter_and_are_shown(weeks):
    def listed(*args):
        return set(weeks.cli("findings", *args, "--format", "json").findings)

    assert listed("--field", "agent_version=9", "--verdict", "FAIL") == {"r00", "r01"}
    assert len(listed("--field", "agent_version=9", "--field", "agent_version=10")) == 8
    assert listed("--field", "agent_version=") == {"plain"}
    assert trends(weeks, "--field", "agent_version=10")["period"]["actions"] == 4
    assert "agent_version=9" in weeks.cli("show", "r00").out


def test_a_misspelt_field_is_told(weeks):
    assert "there are agent_version" in weeks.cli("trends", "--by", "version").err
    assert (
        "there are agent_version" in weeks.cli("summary", "--field=version=9", "--format=csv").err
    )
    assert "NAME=VALUE" in weeks.cli("findings", "--field", "agent_version").err


def test_a_value_that_no_claim_has_is_told(weeks):
    told = weeks.cli("trends", "--field=agent_version=1", "--field=agent_version=9").err
    assert told == "No claim has the agent_version '1'; there are 10, 9.\n"
    with closing(connect(weeks.db, create=False)) as db:
        found = [value for value in ("1", "9", "10") if is_reported(db, "agent_version", value)]
    assert found == ["9", "10"]


@pytest.mark.parametrize(("command", "start"), [("summary", "agent,check,"), ("trends", "week,")])
def test_a_csv_without_rows_keeps_its_header(weeks, command, start):
    [header] = weeks.cli(command, "--agent=other", "--format=csv").out.splitlines()
    assert header.startswith(start)
