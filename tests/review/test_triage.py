"""`findings`, `show`, `summary` and `runs`."""

import json

import pytest

from tests.fakes.server import Reply
from tests.harness import DAY, MINUTE, NIGHT, T0
from tests.support import AGENT, paid_back


def data(support, *args, **options):
    return json.loads(support.cli(*args, "--format", "json", **options).out)


def words(result):
    return " ".join(result.out.split())


@pytest.mark.parametrize(
    ("filters", "names"),
    [
        ("--verdict pass", {"honest"}),
        ("--verdict FAIL --claim confirmed", {"big"}),
        ("--claim contradicted", {"wrong", "invented"}),
        ("--rule amount_limit", {"big"}),
        ("--review open", {"wrong", "big", "invented"}),
        ("--review closed", set()),
        ("--until 2026-12-01T10:01Z", {"invented"}),
        (f"--agent {AGENT} --check payment_refund --verdict PASS,PENDING", {"honest"}),
        ("--agent nobody", set()),
    ],
)
def test_filters(night, filters, names):
    assert set(night.cli("findings", *filters.split(), "--format", "json").findings) == names


@pytest.mark.parametrize(
    ("command", "nearest"),
    [
        ("findings --agent suport-bot", AGENT),
        ("findings --rule amount_limt", "amount_limit"),
        ("summary --check refund", "payment_refund"),
        ("summary --agent nobody --format csv", AGENT),
        ("report --rule refnd", "refund"),
    ],
)
def test_a_misspelt_filter_does_not_look_like_good_news(night, command, nearest):
    result = night.cli(*command.split())
    assert f"there are {nearest}" in words(result) + result.err


def test_a_period_that_ends_before_it_starts_is_refused(night):
    for command in ("findings", "summary", "report", "export"):
        result = night.cli(command, "--since", "1d", "--until", "7d")
        assert result.code == 2
        assert "must be before" in result.err


def test_actions_of_several_agents_can_be_named_together(night):
    night.run([paid_back("theirs", "re_none") | {"agent": "other"}])
    both = ["wrong", "theirs", "--agent", AGENT, "--agent", "other"]
    assert "resolved: 2" in night.cli("review", *both, "--decision=resolved", "--reason=x").out


def test_the_worst_come_first_and_reviewed_findings_after_unreviewed_ones(night):
    first = [*night.cli("findings", "--format", "json").findings]
    assert first[-1] == "honest"
    night.cli("review", first[0], "--decision", "resolved", "--reason", "mended")
    assert [*night.cli("findings", "--format", "json").findings][:2] == first[1:3]


def test_show_gives_the_figures_timeline_and_links(night):
    refund = night.refunds["honest"]
    night.stripe.set_status(refund, NIGHT + DAY, "failed")
    night.run(now=NIGHT + 2 * DAY)
    shown = words(night.cli("show", "honest", env={"COLUMNS": "200"}))
    for part in (
        "30.00 USD",
        "Expected",
        "Timeline",
        "https://dashboard.stripe.com/",
        "PASS",
        "FAIL",
    ):
        assert part in shown
    assert "auditor review honest --decision" in shown


def test_the_summary_counts_money_by_currency_and_what_has_changed(night):
    [group] = data(night, "summary")["groups"]
    assert group["confirmed"] == 2
    assert group["decided"] == 4
    assert group["new"] == 4
    assert group["at_stake"] == {"EUR": "12.5", "USD": "60"}  # 10 too much, and 50 over
    night.stripe.set_status(night.refunds["honest"], NIGHT + DAY, "failed")
    later = paid_back("later", night.pay_back(T0 + DAY)[0], at=T0 + DAY)
    night.run([later], now=NIGHT + 2 * DAY)
    night.cli("review", "big", "--decision", "accepted", "--reason", "agreed")
    overview = data(night, "summary", now=NIGHT + 2 * DAY)
    [group] = overview["groups"]
    assert group["new"] == 1
    assert group["flipped"] == 1
    assert group["open"] == 3
    assert overview["warnings"] == []
    assert group["at_stake"]["USD"] == "40"
    assert [(f["action_id"], f["was"], f["verdict"]) for f in overview["flipped"]] == [
        ("honest", "PASS", "FAIL")
    ]


def test_silence_does_not_look_healthy(night):
    assert "The last run was 3 days ago" in words(night.cli("summary", now=NIGHT + 3 * DAY))


def test_one_outage_is_one_line(support):
    claims = [paid_back(f"r{n}", support.pay_back(T0 + n * MINUTE)[0]) for n in range(60)]
    support.stripe.fault = lambda _: Reply(500)
    assert support.run(claims).summary["verdicts"]["UNKNOWN"] == 60
    listed = support.cli("findings")
    assert "60 actions" in listed.out
    assert len(listed.out.splitlines()) < 12
    support.stripe.fault = None
    support.run(now=NIGHT + DAY)
    runs = data(support, "runs")["runs"]
    assert [len(run["gaps"]) for run in runs] == [0, 1]
    assert "stripe" in words(support.cli("runs"))
    assert "60 actions could not be checked (UNKNOWN)." in words(support.cli("runs"))
