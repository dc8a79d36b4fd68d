"""Which runs tell of the claims' extra fields."""

from tests.support import paid_back


def notes_on_fields(support, action_id, **extra):
    result = support.run([paid_back(action_id, support.pay_back()[0], **extra)])
    return [note for note in result.summary["notes"] if note.startswith(("Kept", "Claims for"))]


def test_a_field_is_noted_once_and_a_new_one_is_still_noted(support):
    first = notes_on_fields(support, "a", model="m1")
    assert first[0] == "Kept in the ledger, but not compared with anything: model."
    assert "leave out payment, order and customer, and have model" in first[1]
    assert notes_on_fields(support, "b") == []
    assert notes_on_fields(support, "c", model="m2") == []
    later = notes_on_fields(support, "d", model="m2", region="eu")
    assert later[0] == "Kept in the ledger, but not compared with anything: region."


def test_a_field_that_may_be_a_parameter_is_unknown_on_every_night(support):
    for night in ("a", "b"):
        claim = paid_back(night, support.pay_back()[0], amount=None, betrag="30")
        finding = support.run([claim])[night]
        assert finding.verdict == "UNKNOWN"
        assert "betrag" in finding.headline
