import pytest

from tests.harness import DAY, MINUTE, NIGHT, PASS, T0, UNKNOWN
from tests.support import STRIPE_FOOTPRINT, paid_back
from tests.traces.chats import audit, chat, refund_call
from tests.traces.spans import export, turn

LATER = NIGHT + 60 * DAY


def read(support, way, refund, charge, now, at=T0):
    """Read one sighting of the call that made this refund."""
    if way == "wrap":
        asked = {"payment": charge, "amount": None, "currency": None, "amount_minor": "4000"}
        attempt = paid_back("w", at=at, status="attempt", **asked)
        return support.run([attempt, paid_back("w", refund, at=at, **asked)], now=now)
    if way == "spans":
        return audit(support, [export(turn(1, charge, refund, "Hello.", at=at))], "otlp", now=now)
    line = chat("a", refund_call(charge, refund), at=None if way == "undated" else at)
    return audit(support, [line], now=now)


def pruned_call(support, way):
    support.settings = STRIPE_FOOTPRINT
    refund, charge = support.pay_back(T0, 4000)
    assert read(support, way, refund, charge, NIGHT).only.outcome == PASS
    support.run(now=LATER)
    assert "Findings: 1 " in support.cli("prune", "--before", "1d", "--yes", now=LATER).out
    return refund, charge


@pytest.mark.parametrize(
    ("first", "second"),
    [("wrap", "spans"), ("wrap", "chat"), ("spans", "wrap"), ("undated", "wrap")],
)
def test_the_twin_of_a_pruned_call_is_passed_over(support, first, second):
    result = read(support, second, *pruned_call(support, first), LATER + DAY)
    assert result.findings == {}
    assert "Reports that were pruned, and so were passed over: 2." in result.summary["notes"]
    support.prove()


def test_a_call_with_no_time_may_be_the_pruned_one(support):
    paid = pruned_call(support, "wrap")
    for now in (LATER + DAY, LATER + 2 * DAY):
        finding = read(support, "undated", *paid, now).only
        assert finding.outcome == UNKNOWN
        assert "has been pruned" in finding.rule(finding.having("unknown")[0])["message"]
    support.prove()


def test_a_second_refund_is_no_twin_of_the_pruned_one(support):
    _, charge = pruned_call(support, "wrap")
    again, _ = support.pay_back(T0 + MINUTE, 4000, charge)
    assert read(support, "spans", again, charge, LATER + DAY, T0 + MINUTE).only.outcome == PASS


def test_a_later_call_that_names_the_pruned_refund_fails(support):
    paid = pruned_call(support, "wrap")
    assert read(support, "spans", *paid, LATER + DAY, at=LATER).only.verdict == "FAIL"


def test_a_call_that_a_pruned_log_described_differently_is_unknown(support):
    refund, charge = support.pay_back(T0, 4000)
    support.run([paid_back("logged", refund, amount="40")], now=LATER)
    support.cli("prune", "--before", "1d", "--yes", now=LATER)
    assert read(support, "spans", refund, charge, LATER + DAY).only.outcome == UNKNOWN
