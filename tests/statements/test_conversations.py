"""The conversations that the phrases were tuned on, through the real command and fake vendors."""

import pytest

from benchmarks.statements.labelled import read_set
from benchmarks.statements.scores import Scores
from benchmarks.statements.worlds import said_findings
from tests.harness import ROOT

CONVERSATIONS, PROBLEMS = read_set(ROOT / "benchmarks" / "statements" / "tuned.jsonl")
UNDECIDABLE = {
    "s81",  # Its time is an hour off, and nothing shows that the agent did not convert it.
    "s94",  # "In full" may mean one item of the payment.
    "s103",  # No one asked for a move in so many words, so an older one may be meant.
}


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
