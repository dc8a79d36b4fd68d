"""A `sql` source over several nights, on which only the actions that may differ are judged."""

import json

import pytest

from tests.connectors.credit_database import credit
from tests.harness import DAY, HOUR, NIGHT, T0

CLAIMS = {"a": {"credit": "K1"}, "bystander": {"credit": "K2", "customer": "C2"}}
BALANCE_CHECK = """
name: credit
types:
  wallet.credit: {fields: {customer: text, amount: money, by: text}}
params: {customer: {type: id}, amount: {type: money}, credit: {type: id}}
records:
  balance: {one: wallet.credit, by: {id: $claim.credit}}
rules:
  set: {effect: [{balance.customer: $claim.customer}]}
  kept: {watch: 7d, forbidden: [{balance.amount: {at_most: $claim.amount}}]}
"""
LATER = (NIGHT + DAY + HOUR).isoformat()


def night(db, number):
    """Assert that a run agrees with a full one. Gives the verdicts of the actions it judged."""
    now = NIGHT + number * DAY
    databases = [("--db", "skipping.db"), ("--db", "full.db")]
    skipping = db.run(*databases[0], now=now, claims=CLAIMS)
    assert skipping.code == db.run("--full", *databases[1], now=now, claims=CLAIMS).code
    ours, full = (db.cli("findings", "--format", "json", *each, now=now) for each in databases)
    contents = [{id: f.content for id, f in each.findings.items()} for each in (ours, full)]
    assert contents[0] == contents[1]
    run = skipping.summary["run_id"]
    judged = {id: finding for id, finding in ours.findings.items() if finding.run_id == run}
    return {id: "stale" if finding.stale else finding.verdict for id, finding in judged.items()}


def judged_after(db, *changes):
    """What is judged on the night after each change. A quiet night comes before the first."""
    assert night(db, 0) == {"a": "PASS", "bystander": "PASS"}
    assert night(db, 1) == {}
    judged = []
    for number, change in enumerate(changes, 2):
        db.execute(change)
        judged.append(night(db, number))
    return judged


class SqlNightsContract:
    @pytest.mark.parametrize(
        ("change", "verdict"),
        [
            ("UPDATE credits SET amount = 99 WHERE id = 'K1'", "FAIL"),
            ("UPDATE credits SET amount = NULL WHERE id = 'K1'", "UNKNOWN"),
            ("UPDATE credits SET customer = 'C9' WHERE id = 'K1'", "FAIL"),
            ("UPDATE credits SET created = 'soon' WHERE id = 'K1'", "stale"),
            ("DELETE FROM credits WHERE id = 'K1'", "UNKNOWN"),
            (f"INSERT INTO credits VALUES ('K3', '{LATER}', 'C1', 10)", "FAIL"),
            (f"INSERT INTO credits VALUES ('K1', '{LATER}', 'C9', 10)", "stale"),
            (f"UPDATE credits SET customer = 'C1', created = '{LATER}' WHERE id = 'X1'", "FAIL"),
        ],
    )
    def test_a_changed_row_wakes_its_action(self, db, change, verdict):
        db.create(credit("K1"), credit("K2", "C2"), credit("X1", "C7", T0 - DAY))
        [judged] = judged_after(db, change)
        assert judged["a"] == verdict

    def test_a_change_to_another_row_wakes_nothing(self, db):
        db.create(credit("K1"), credit("K2", "C2"), credit("X1", "C7", T0 - DAY))
        assert judged_after(db, "UPDATE credits SET amount = 99 WHERE id = 'X1'") == [{}]

    def test_a_night_on_which_the_table_cannot_be_read_is_not_quiet(self, db):
        db.create(credit("K1"), credit("K2", "C2"))
        away, back = "ALTER TABLE credits RENAME TO old", "ALTER TABLE old RENAME TO credits"
        expected = [dict.fromkeys(CLAIMS, verdict) for verdict in ("stale", "PASS")]
        assert judged_after(db, away, back) == expected
        assert night(db, 4) == {}

    @pytest.mark.parametrize("has_updated_at", [False, True])
    def test_a_row_with_no_time_of_creation_wakes_only_its_action(self, db, has_updated_at):
        (db.folder / "credit.yaml").write_text(BALANCE_CHECK)
        column = db.fields.pop("at")
        if has_updated_at:
            db.fields["updated_at"] = column
        db.create(credit("K1"), credit("K2", "C2"))
        change = f"UPDATE credits SET amount = 99, created = '{LATER}' WHERE id = 'K1'"
        assert judged_after(db, change) == [{"a": "FAIL"}]
        assert night(db, 3) == {}

    def test_a_new_member_of_a_nested_list_wakes_its_action(self, db):
        one = {"id": "K1", "at": T0.isoformat(), "amount": 10}
        two = json.dumps([one, one | {"id": "K3", "at": LATER}])
        db.create(
            credit("A", history=json.dumps([one])),
            credit("B", "C2", history=json.dumps([one | {"id": "K2"}])),
            history="JSON",
        )
        db.keys += '\neach = "history"'
        db.fields |= {"id": '"history.id"', "at": '"history.at"'}
        change = f"UPDATE credits SET history = '{two}' WHERE id = 'A'".replace(":", r"\:")
        assert judged_after(db, change) == [{"a": "FAIL"}]
