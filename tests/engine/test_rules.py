"""Deciding a rule from facts that are given directly."""

from decimal import Decimal

import pytest
import yaml

from auditor.definition.compiler import compile_check
from auditor.definition.explanation import explain_rule
from auditor.definition.policy import Policy
from auditor.engine.applied_rule import AppliedRule
from auditor.engine.clock import Clock
from auditor.engine.facts import Facts, FoundRecords
from auditor.engine.rules import decide
from auditor.model.claims import Claim
from auditor.model.time import ALWAYS
from auditor.model.values import Nothing, Unknown
from tests.engine.shop import TYPES, Cancellation
from tests.harness import DAY, MINUTE, T0

CHECK = """
name: cancel
params: {purchase: {type: id}, ticket: {type: id}}
records:
  own: {own: shop.cancellation, by: {purchase: $claim.purchase}}
  others: {all: shop.cancellation, by: {purchase: $claim.purchase}}
rules: {rule: {%s}}
"""
DOWN = Unknown("the shop is down", "failed")
ABSENT = Nothing("there is none")


def cancellation(at=T0, id="c", state="done"):
    return Cancellation(id=id, at=at, state=state, purchase="p")


def others(*records, gap=None):
    return FoundRecords(records, len(records), Decimal(0), ALWAYS, gap)


OWN, EARLIER, LATER = cancellation(), cancellation(T0 - DAY, "e"), cancellation(T0 + DAY, "l")


def compiled(rule):
    return compile_check(yaml.safe_load(CHECK % rule), TYPES, "the test's check")


def result(rule, now=T0 + 2 * DAY, **found):
    check, params = compiled(rule), {"purchase": "p"}
    claim = Claim(
        agent="a", action_id="1", check="cancel", at=T0, status="succeeded", params=params
    )
    policy = Policy(check, sources={"shop": "shop"})
    facts = Facts(claim, policy, None, Clock(now), params, claim.span.widened(policy.settle), {})
    for name, fact in ({"own": OWN, "others": others()} | found).items():
        facts.add(check.selections[name], fact)
    return decide(AppliedRule(check.rules["rule"], facts, T0)).result


@pytest.mark.parametrize(
    ("kind", "own", "minutes", "expected"),
    [
        ("effect", OWN, 0, "held"),
        ("effect", cancellation(state="void"), 0, "broken"),
        ("effect", cancellation(state="in_flight"), 14, "waiting"),
        ("effect", cancellation(state="in_flight"), 15, "broken"),
        ("effect", cancellation(state=DOWN), 15, "unknown"),
        ("effect", Nothing("there is none", so_far=True), 0, "waiting"),
        ("effect", ABSENT, 15, "broken"),
        ("limit", ABSENT, 15, "held"),
        ("limit", DOWN, 15, "unknown"),
    ],
)
def test_done(kind, own, minutes, expected):
    assert result(f"{kind}: [done: own]", T0 + minutes * MINUTE, own=own) == expected


@pytest.mark.parametrize(
    ("kind", "sees"),
    [
        ("precondition", [EARLIER]),
        ("forbidden", [EARLIER, LATER]),
        ("reversal", [OWN, LATER]),
        ("limit", [EARLIER, OWN, LATER]),
    ],
)
def test_which_records_each_kind_of_rule_sees(kind, sees):
    rule, records = f"{kind}: [none: others]", [EARLIER, OWN, LATER]
    assert [r for r in records if result(rule, others=others(r)) == "broken"] == sees


@pytest.mark.parametrize(
    ("test", "expected"),
    [
        ("none: others", "broken"),
        ("some: others", "held"),
        ("count: others, at_most: 0", "broken"),
        ("count: others, at_most: 1", "unknown"),
        ("count: others, at_least: 2", "unknown"),
    ],
)
def test_what_incomplete_records_can_show(test, expected):
    assert result(f"limit: [{{{test}}}]", others=others(LATER, gap=DOWN)) == expected


@pytest.mark.parametrize(
    ("group", "member", "expected"),
    [
        ("if: $claim.purchase", "", "broken"),
        ("if: $claim.ticket", "", "held"),
        ("unless: $claim.ticket", "", "broken"),
        ("unless: $claim.purchase", "", "held"),
        ("if: $claim.purchase", "if: $claim.ticket", "held"),
        ("if: $claim.ticket", "if: $claim.purchase", "held"),
        ("if: $claim.ticket", "if: $others.id", "held"),
        ("if: $others.id", "", "unknown"),
    ],
)
def test_a_member_of_a_group_needs_both_guards(group, member, expected):
    rule = f"effect: [{{{group}, all: [some: own, {{own.state: void, {member}}}]}}]"
    assert result(rule, others=others(gap=DOWN)) == expected


def test_an_explanation_states_a_groups_guard_once():
    check = compiled("effect: [{if: $claim.ticket, all: [some: own, none: others]}]")
    assert list(explain_rule(check.rules["rule"])) == [
        "- if the claim's ticket is set:",
        "  - there is some own",
        "  - there are no others",
    ]
