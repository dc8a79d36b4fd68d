"""The append-only ledger of reports."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from itertools import groupby

import msgspec

from auditor.model.claims import Origin, Report
from auditor.model.time import from_micros, to_micros
from auditor.store.database import Database, to_json

_REPORT = msgspec.json.Decoder(Report)


class Ledger:
    def __init__(self, db: Database, run_id: int) -> None:
        self._db, self._run_id = db, run_id
        db.execute(
            "CREATE TEMP TABLE mentioned (agent, action_id, PRIMARY KEY (action_id, agent))"
            " WITHOUT ROWID"
        )

    def append(
        self,
        report: Report,
        origin: Origin = "agent",
        extra: Mapping[str, object] | None = None,
        place: str | None = None,
    ) -> bool:
        """False if the ledger has this very report already, which then changes nothing."""
        action = report.agent, report.action_id
        self._db.execute("INSERT OR IGNORE INTO mentioned VALUES (?, ?)", action)
        added = self._db.execute(
            "INSERT INTO ledger SELECT NULL, ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8 WHERE NOT EXISTS"
            " (SELECT 1 FROM ledger WHERE agent = ?3 AND action_id = ?4 AND report = ?6)",
            (
                self._run_id,
                origin,
                *action,
                to_micros(report.at),
                msgspec.json.encode(report, order="deterministic").decode(),
                to_json(extra) if extra else None,
                place,
            ),
        )
        return added.rowcount > 0

    def grown(self) -> Iterator[list[Report]]:
        """All the reports of each action that this run added one to, earliest first.

        Reports from an earlier run come first whatever time they give, so that a story
        cannot be replaced by backdating another.
        """
        rows = self._db.execute(
            "SELECT agent, action_id, report FROM mentioned CROSS JOIN ledger AS l"
            " USING (agent, action_id) WHERE origin = 'agent' AND EXISTS (SELECT 1 FROM ledger"
            " WHERE agent = l.agent AND action_id = l.action_id AND run_id = ?)"
            " ORDER BY min(at) OVER (PARTITION BY agent, action_id),"
            " agent, action_id, run_id, at, id",
            (self._run_id,),
        )
        for _, group in groupby(rows, lambda row: row[:2]):
            yield [_REPORT.decode(row[2]) for row in group]

    def span(self, agent: str) -> tuple[datetime, datetime] | None:
        """The times of the agent's first and last reports."""
        first, last = self._db.execute(
            "SELECT min(at), max(at) FROM ledger WHERE agent = ? AND origin = 'agent'", (agent,)
        ).fetchone()
        return None if first is None else (from_micros(first), from_micros(last))
