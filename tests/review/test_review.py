"""`auditor review`."""

import getpass
import json

import pytest

from tests.fakes.server import Reply
from tests.harness import DAY, NIGHT, PASS, T0
from tests.support import AGENT, paid_back


def review(support, *args, decision="resolved"):
    return support.cli("review", *args, "--decision", decision, "--reason", "looked into")


@pytest.mark.parametrize("decision", ["confirmed", "accepted exception", "resolved", "false-alarm"])
def test_any_decision_lets_the_run_pass_and_alters_no_verdict(night, decision):
    assert night.first.code == 1
    assert review(night, "--verdict", "FAIL", "--by", "Ops", decision=decision).code == 0
    assert night.run(night.claims, now=NIGHT + DAY).code == 0
    assert night.cli("findings", "--format", "json").outcomes == night.first.outcomes
    [stored] = json.loads(night.cli("show", "big", "--format", "json").out)["reviews"]
    assert stored["by"] == "Ops"
    assert stored["user"] == getpass.getuser()
    assert stored["reason"] == "looked into"
    night.prove()


def test_a_further_broken_rule_reopens_a_review(night):
    review(night, "--verdict", "FAIL")
    night.stripe.set_status(night.refunds["big"], NIGHT + DAY, "failed")
    result = night.run([], "--fail-on", "new", now=NIGHT + 2 * DAY)
    assert result.code == 1
    assert result["big"].review == "reopened"
    review(night, "big")
    assert night.run(now=NIGHT + 3 * DAY).code == 0


def test_a_closed_unknown_stops_failing_the_run_until_a_rule_breaks(support):
    charge = support.stripe.charge(T0 - DAY, 90000, "chf")
    refund = support.pay_back(charge=charge)[0]
    assert support.run([paid_back("francs", refund, currency="CHF")]).code == 3
    review(support, "francs", decision="accepted")
    assert support.run(now=NIGHT + DAY).code == 0
    support.stripe.set_status(refund, NIGHT + DAY, "failed")
    assert support.run(now=NIGHT + 2 * DAY).code == 1


def test_an_outage_is_not_excused_while_an_unreviewed_finding_needs_the_source(night):
    review(night, "--verdict", "FAIL")
    night.stripe.fault = lambda _: Reply(500)
    assert night.run(now=NIGHT + DAY).code == 3


def test_a_void_claim_gives_up_its_record_and_excuses_nothing(night):
    twin = night.claims[0] | {"action_id": "twin", "at": "2026-12-01T10:04:00Z"}
    assert night.run([twin])["twin"].verdict == "FAIL"
    review(night, "honest", "big", decision="void")
    result = night.run(now=NIGHT + DAY)
    assert result["twin"].outcome == PASS
    assert result[f"unreported:stripe:{night.refunds['big'].id}"].verdict == "FAIL"
    assert night.cli("show", "honest", "--format", "json").only.verdict == "PASS"
    night.prove()


def test_many_can_be_named_at_once(support):
    names = [f"r{n}" for n in range(1200)]
    support.run([paid_back(name, "re_nosuch") for name in names])
    assert review(support, *names).out == "Findings marked resolved: 1,200.\n"


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ([], "say which findings"),
        (["big", "nosuch"], "no finding for 'nosuch'"),
        (["--verdict", "PASS"], "no open finding fits"),
        (["--agent", f"{AGENT}s"], "no open finding fits"),
        (["--verdict", "FAIL", "--dry-run"], "would be marked resolved: 3"),
    ],
)
def test_nothing_is_recorded_by_mistake(night, args, message):
    result = review(night, *args)
    assert message in result.out + result.err
    assert not night.sql("SELECT * FROM reviews")


def test_a_review_ends_once_the_finding_passes(support):
    claims = [paid_back("a", support.pay_back()[0])]
    support.stripe.fault = down = lambda _: Reply(500)
    support.run(claims)
    review(support, "a")
    support.stripe.fault = None
    assert support.run(now=NIGHT + DAY).only.review is None
    support.stripe.fault = down
    assert support.run(now=NIGHT + 2 * DAY).code == 3


def test_a_bundle_goes_by_the_decision_that_its_run_knew(night):
    night.run([night.claims[0] | {"action_id": "twin", "at": "2026-12-01T10:04:00Z"}])
    review(night, "honest", decision="void")
    night.run(now=NIGHT + DAY)
    night.cli("review", "honest", "--decision", "void", "--reason", "again", now=NIGHT + 2 * DAY)
    night.prove()


def test_a_claim_made_void_after_a_run_still_counts_in_that_runs_bundle(night):
    twin = night.claims[0] | {"action_id": "twin", "at": "2026-12-01T10:04:00Z"}
    assert night.run([twin])["twin"].verdict == "FAIL"
    night.cli("review", "honest", "--decision", "void", "--reason", "a test", now=NIGHT + DAY)
    night.prove_each()
