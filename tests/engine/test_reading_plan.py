"""Which selections are read for, and which are served by another's reads."""

import pytest

from auditor.config.catalogue import shipped
from auditor.definition.policy import Policy
from auditor.definition.rule_policies import rule_policies_for
from auditor.engine.reading_plan import reading_steps


def narrower_by_widest(**settings):
    policy = Policy(shipped().checks["payment_refund"], settings)
    steps = reading_steps(rule_policies_for(policy, {}), policy.check.selections["payment"].level)
    return {step.widest.name: {each.name for each in step.narrower} for step in steps}


def test_the_widest_selection_of_a_key_serves_the_others():
    assert narrower_by_widest() == {
        "payment": set(),
        "own_duplicates": {"duplicates", "payment_refunds"},
        "days_refunds": set(),
        "disputes": {"earlier_disputes"},
    }


@pytest.mark.parametrize(
    ("within", "widest", "narrower"),
    [("1h", "own_duplicates", "duplicates"), ("1m", "duplicates", "own_duplicates")],
)
def test_the_settings_decide_which_is_widest(within, widest, narrower):
    steps = narrower_by_widest(duplicate_within=within)
    assert steps[widest] == {narrower}
    assert steps["payment_refunds"] == set()  # It starts earlier and ends earlier.
