"""Queries about the actions that were taken from traces."""

import msgspec

from auditor.model.claims import AgentReport
from auditor.model.time import Period, to_micros
from auditor.store.database import Queries
from auditor.store.ledger import Entry

_REPORT = msgspec.json.Decoder(AgentReport)


class TraceQueries(Queries):
    def has_conversations(self) -> bool:
        return self._db.exists("findings WHERE conversation IS NOT NULL")

    def attempts(self, like: Entry, period: Period, before_batch: int) -> list[AgentReport]:
        """The attempts at the same action and target that earlier batches or a log brought.

        Those of a trace with no times count too. They are dated later, when they were read.
        """
        rows = self._db.column(
            "SELECT report FROM full_ledger WHERE status = 'attempt' AND agent = ? AND action = ?"
            " AND target = ? AND at >= ?"
            " AND (at <= ? OR json_extract(report, '$.traced.timed') = 0)"
            " AND (batch < ? OR json_type(report, '$.traced') IS NULL) AND origin = 'agent'",
            like.report.agent,
            like.action,
            like.target,
            *map(to_micros, period),
            before_batch,
        )
        return [_REPORT.decode(report) for report in rows]
