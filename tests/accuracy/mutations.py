"""Taking each rule out of its check in turn, to see that a test then fails."""

from collections import defaultdict
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from auditor.config.catalogue import shipped
from auditor.definition.compiler import compile_check
from auditor.definition.files import read_document
from tests.accuracy.month import audit, built, nights_of, restore
from tests.accuracy.score import Score
from tests.harness import ROOT
from tests.scenarios import SCENARIOS

CHECKS = {
    "trades": ["coinbase_agent_trade"],
    "refunds": [
        "refund_workflow",
        "payment_refund",
        "order_cancellation",
        "ticket_resolution",
        "subscription_cancellation",
    ],
    "access": ["access_grant_workflow"],
    "deploys": ["deploy_workflow"],
    "appointments": ["appointment_reschedule_workflow"],
}


def without(check, rule):
    document = read_document(files("auditor.checks") / f"{check}.yaml")
    del document["rules"][rule]
    return patch.dict(shipped().checks, {check: compile_check(document, shipped().types, check)})


def _fails(name):
    harness, scenario = SCENARIOS[name]
    with TemporaryDirectory() as folder:
        try:
            with harness(Path(folder), ROOT / "fixtures" / name, replay=True) as world:
                scenario(world)
        except (AssertionError, StopIteration):  # the latter, if it asks for the rule by name
            return True
    return False


def _caught(world, actions, check, rule):
    """Say whether a story or a scenario notices that the rule is missing."""
    restore(world, {})
    with without(check, rule):
        if audit(world, actions, nights_of(actions), until_mistaken=True).mistakes:
            return "by a story"
        ours = (name for name, (harness, _) in SCENARIOS.items() if isinstance(world, harness))
        failing = next(filter(_fails, ours), None)
    return failing and not _fails(failing) and "by a scenario"


def mutations(name, seed, only=None):
    """A score for each of the line's checks. With `only`, just for the rules of those names."""
    scores = defaultdict(Score)
    with built(name, seed) as (world, actions):
        # A mutant's mistake proves nothing if the unchanged check makes mistakes too.
        if mistakes := audit(world, actions, nights_of(actions)).mistakes:
            return {check: Score(mistakes=mistakes) for check in CHECKS[name]}
        for check in CHECKS[name]:
            for rule in [r for r in shipped().checks[check].rules if not only or r in only]:
                scores[check].counts["rules"] += 1
                if caught := _caught(world, actions, check, rule):
                    scores[check].counts[caught] += 1
                else:
                    scores[check].mistake("survived", check, rule)
    return dict(scores)
