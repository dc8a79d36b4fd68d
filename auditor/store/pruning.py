"""Deleting the rows that `old_rows` has chosen, with all that belongs to them."""

from collections.abc import Iterator
from datetime import datetime

from auditor.model.claims import NO_CHECK, Claim
from auditor.model.evidence import MatchKind
from auditor.model.time import ALWAYS, EPOCH, Period, from_micros, to_micros
from auditor.store.database import Database, to_json
from auditor.store.pruned import PRUNED_AGENT, PRUNED_ID, PRUNED_MARK, record_hash
from auditor.store.schema import DERIVED_TABLES, our_tables
from auditor.store.spans import ReceivedSpans
from auditor.store.uses import Uses

_OF_OLD_ACTIONS = "SELECT action_id, agent FROM old_actions CROSS JOIN actions USING (id)"
_OF_OLD_REPORTS = "SELECT action_id, agent FROM old_reports CROSS JOIN ledger USING (id)"


def delete_old_rows(db: Database, before: datetime, now: datetime) -> None:
    """Call it within `removing`."""
    db.execute("PRAGMA secure_delete = ON")
    _remember_matches(db)
    _remember_periods(db, before, now)
    _delete_records(db, before)
    _delete_findings(db, before)
    _delete_incidents(db, before)
    _delete_rejections(db, before)
    ReceivedSpans(db).forget(before)
    _reduce_actions(db)
    _delete_unused_texts(db)


def _remember_matches(db: Database) -> None:
    db.create_function("record_hash", 1, record_hash)
    db.execute(
        "INSERT INTO pruned_records SELECT stream, record_hash(r.id) AS hash,"
        f" strength = {MatchKind.EXCLUSIVE:d} AS claimed FROM old_actions CROSS JOIN actions a"
        " USING (id) CROSS JOIN backing ON action = a.id CROSS JOIN records r ON row = record"
        " WHERE claimed OR origin = 'sweep' ORDER BY hash"
        " ON CONFLICT DO UPDATE SET claimed = max(claimed, excluded.claimed)"
    )
    if not db.exists("actions WHERE action_id = ? AND agent = ?", PRUNED_ID, PRUNED_AGENT):
        db.execute(
            "INSERT INTO actions (agent, action_id, origin, began, at, claim, open, frozen)"
            " VALUES (?, ?, 'agent', 0, 0, ?, 0, 1)",
            (PRUNED_AGENT, PRUNED_ID, _bare_claim(PRUNED_ID, Period(EPOCH, EPOCH))),
        )


def _bare_claim(action_id: str, span: Period) -> str:
    claim = Claim(
        agent=PRUNED_AGENT,
        action_id=action_id,
        check=NO_CHECK,
        at=span.end,
        began=span.start,
        status=None,
        params={},
    )
    return to_json(claim)


def _remember_periods(db: Database, before: datetime, now: datetime) -> None:
    for stream in db.column("SELECT DISTINCT stream FROM old_records JOIN records USING (row)"):
        for hole in Uses(db).periods(stream).holes(Period(ALWAYS.start, before)):
            period = stream, *map(to_micros, hole)
            within = "stream = ? AND start >= ? AND end <= ?"
            db.execute(f"DELETE FROM pruned_periods WHERE {within}", period)
            db.execute("INSERT INTO pruned_periods VALUES (?, ?, ?, ?)", (*period, to_micros(now)))


def _tables_with(db: Database, column: str) -> Iterator[str]:
    """Our tables that refer to an action or to a record do so by a column of that name."""
    for table in (*(table.name for table in our_tables()), *DERIVED_TABLES):
        if db.exists("pragma_table_info(?) WHERE name = ? AND type = 'INTEGER'", table, column):
            yield table


def _delete_records(db: Database, before: datetime) -> None:
    for table in _tables_with(db, "record"):
        db.execute(f"DELETE FROM {table} WHERE record IN old_records")
    db.execute("DELETE FROM records WHERE row IN old_records")
    db.execute(
        "DELETE FROM coverage AS c WHERE key != '' AND start < ? AND NOT EXISTS (SELECT 1"
        " FROM used_keys WHERE (stream, key, value) = (c.stream, c.key, c.value))",
        (to_micros(before),),
    )


def _delete_findings(db: Database, before: datetime) -> None:
    for table in _tables_with(db, "action"):
        if table != "backing":
            db.execute(f"DELETE FROM {table} WHERE action IN old_actions")
    db.execute(f"DELETE FROM findings WHERE (action_id, agent) IN ({_OF_OLD_ACTIONS})")
    db.execute(f"DELETE FROM admissions WHERE (action_id, agent) IN ({_OF_OLD_REPORTS})")
    db.execute("DELETE FROM ledger WHERE id IN old_reports")
    db.execute(
        "DELETE FROM announced WHERE key GLOB 'fail:*'"
        " AND CAST(substr(key, 6) AS INTEGER) IN old_actions"
    )


def _delete_incidents(db: Database, before: datetime) -> None:
    """The last one stays without its text, so that its number is not given to another."""
    old, last = "max(resolved_at, last_at) < ?1", "(SELECT max(id) FROM incidents)"
    db.execute(f"DELETE FROM incidents WHERE {old} AND id < {last}", (to_micros(before),))
    db.execute(
        "UPDATE incidents SET key = ?2, action_id = ?2, summary = ?2, resolved_by = ?2,"
        f" probe = NULL, note = NULL WHERE {old}",
        (to_micros(before), PRUNED_ID),
    )


def _delete_rejections(db: Database, before: datetime) -> None:
    """A run keeps the number of its rejected rows, but not the causes, which may quote them."""
    db.execute(
        "UPDATE runs SET summary = json_set(summary, '$.rejected', json_array())"
        " WHERE started_at < ? AND json_array_length(summary, '$.rejected')",
        (to_micros(before),),
    )


def _delete_unused_texts(db: Database) -> None:
    uses = (
        *(f"{column} FROM history" for column in ("policy_id", "pins_id", "wording_id")),
        *(f"{column} FROM actions" for column in ("pins_id", "terms_id")),
    )
    unused = " EXCEPT SELECT ".join(("id FROM shared_texts", *uses))
    db.execute(f"DELETE FROM shared_texts WHERE id IN (SELECT {unused})")


def _reduce_actions(db: Database) -> None:
    """While a record of its own stays, an action leaves its times and its matches behind."""
    lookup = f"strength = {MatchKind.LOOKUP:d}"
    db.execute(f"DELETE FROM backing WHERE action IN old_actions AND {lookup}")
    db.execute(
        "DELETE FROM actions WHERE (id IN old_actions OR agent = ? AND action_id != ?)"
        " AND NOT EXISTS (SELECT 1 FROM backing WHERE action = id)",
        (PRUNED_AGENT, PRUNED_ID),
    )
    left = db.execute("SELECT id, began, at FROM old_actions JOIN actions USING (id)").fetchall()
    for key, *times in left:
        name, span = f"{PRUNED_MARK}-{key}]", Period(*map(from_micros, times))
        db.execute(
            "REPLACE INTO actions (id, agent, action_id, origin, began, at, claim, open, frozen)"
            " VALUES (?, ?, ?, 'agent', ?, ?, ?, 0, 1)",
            (key, PRUNED_AGENT, name, *times, _bare_claim(name, span)),
        )
