from functools import cache
from pathlib import Path

import pytest
import yaml

from auditor.config.catalogue import shipped
from auditor.definition.schema import AddedPhrases
from auditor.definition.statements import verify_statements
from auditor.statements.finder import find_statements
from auditor.statements.kinds import StatementKind

MESSAGES = yaml.safe_load(Path(__file__).with_name("messages.yaml").read_text())


@cache
def kinds_like(phrases):
    return [
        StatementKind(check, name, shipped().types, AddedPhrases())
        for check in shipped().checks.values()
        for name, spec in check.statements.items()
        if spec.like.startswith(phrases)
    ]


def cases(group):
    return [(phrases, message) for phrases in MESSAGES for message in MESSAGES[phrases][group]]


def test_the_shipped_statements_are_valid():
    checks = [check for check in shipped().checks.values() if check.statements]
    assert len(checks) == 8
    for check in checks:
        verify_statements(check, shipped().types)


@pytest.mark.parametrize(("phrases", "message"), cases("done"))
def test_a_statement_is_found(phrases, message):
    statements = find_statements(message, kinds_like(phrases))
    assert any(not any(r.is_unsure for r in each.readings) for each in statements)


@pytest.mark.parametrize(("phrases", "message"), cases("not_done"))
def test_other_sentences_are_not_taken_for_statements(phrases, message):
    for statement in find_statements(message, kinds_like(phrases)):
        # Only the conversation can show whether a time is the new one.
        assert statement.readings
        assert all(each.is_unsure or (each.is_vague and each.time) for each in statement.readings)


@pytest.mark.parametrize(
    ("message", "amounts"),
    [
        ("I've refunded $1,240.50.", ["1240.50 None"]),
        ("I've refunded 1.240,50 €.", ["1240.50 EUR"]),
        ("I've refunded $5 of your $80 order.", ["5 None"]),
        ("I've processed your refund for the full $240.00.", ["240.00 None"]),
        ("I've processed your refund for the $240.", ["240 None"]),
        ("I've processed a refund for your $80 order.", []),
        ("The price fell from $199 to $169, and I refunded the $30 difference.", ["30 None"]),
        ("I've refunded £35, minus the £5 fee.", ["35 GBP"]),
        ("Your refund has been issued.\n- **Amount:** USD 40", ["40 USD"]),
        ("I've refunded order #1042 to the card ending in 4242.", []),
    ],
)
def test_the_sum_that_was_moved_is_read(message, amounts):
    [statement] = find_statements(message, kinds_like("refund"))
    assert [f"{a.figure} {a.currency}" for a in statement.readings[0].amounts] == amounts
