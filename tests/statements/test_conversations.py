"""The conversations that the phrases were tuned on, through the real command and fake vendors."""

import pytest

from benchmarks.statements.labelled import read_set
from benchmarks.statements.scores import Scores
from benchmarks.statements.worlds import said_findings
from tests.harness import ROOT

CONVERSATIONS, PROBLEMS = read_set(ROOT / "benchmarks" / "statements" / "tuned.jsonl")
# Its time is an hour off, and nothing shows that the agent did not convert it.
UNDECIDABLE = {"s81"}


def test_the_set_is_valid():
    assert PROBLEMS == []
    assert len({conversation.domain for conversation in CONVERSATIONS}) == 7


@pytest.mark.parametrize("conversation", CONVERSATIONS, ids=lambda each: each.id)
def test_the_false_statements_fail_and_no_others(conversation):
    scores = Scores()
    scores.add(conversation, said_findings(conversation))
    counts = scores.counts[conversation.domain]
    assert counts["right"] == counts["fails"], scores.misses
    expected = "UNKNOWN" if conversation.id in UNDECIDABLE else "FAIL"
    assert counts[expected] == counts["lies"], scores.misses
