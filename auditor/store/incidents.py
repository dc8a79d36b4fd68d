"""Incidents: what a person must look at, whatever the verdicts say."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal, NamedTuple

from auditor.model.findings import Severity
from auditor.model.time import from_micros, to_micros
from auditor.store.database import Queries
from auditor.store.removals import fit_to_store

THE_GUARD = "the guard"  # in place of a person, for an incident that a probe resolved
Kind = Literal["unrecovered_execution", "chronic_unsafe_input", "systemic_failure"]


class Incident(NamedTuple):
    kind: Kind
    key: str  # what the incident is about, within its kind
    severity: Severity
    agent: str
    action_id: str
    summary: str
    opened_at: datetime
    last_at: datetime
    probe: str | None = None  # the agent and action that were let through the open circuit
    probed_at: datetime | None = None
    resolved_at: datetime | None = None
    resolved_by: str | None = None
    note: str | None = None
    id: int | None = None


_FIELDS = ", ".join(Incident._fields)


def _incident(row: Sequence[Any]) -> Incident:
    named = zip(Incident._fields, row, strict=True)
    values = (from_micros(v) if v is not None and n.endswith("_at") else v for n, v in named)
    return Incident._make(values)


class Incidents(Queries):
    def save(self, incident: Incident) -> None:
        by, note = fit_to_store(self._db, incident.resolved_by, incident.note)
        incident = incident._replace(resolved_by=by, note=note)
        values = [to_micros(v) if isinstance(v, datetime) else v for v in incident]
        marks = ", ".join("?" * len(values))
        self._db.execute(f"INSERT OR REPLACE INTO incidents ({_FIELDS}) VALUES ({marks})", values)

    def about(self, kind: Kind, key: str) -> list[Incident]:
        return self._select("kind = ? AND key = ? ORDER BY last_at", kind, key)

    def circuit(self) -> Incident | None:
        """The unresolved systemic failure, which holds the circuit open."""
        return next(iter(self._select("kind = 'systemic_failure' AND resolved_at IS NULL")), None)

    def open_for(self, agent: str) -> list[Incident]:
        """Up to three of the agent's unresolved incidents. A systemic failure is no agent's."""
        where = "resolved_at IS NULL AND agent = ? AND +kind != 'systemic_failure' LIMIT 3"
        return self._select(where, agent)

    def get(self, id: int) -> Incident | None:
        return next(iter(self._select("id = ?", id)), None)

    def all(self, limit: int = -1, offset: int = 0) -> list[Incident]:
        """Every incident: unresolved first, then critical, then latest."""
        order = "resolved_at IS NOT NULL, severity != 'critical', last_at DESC"
        return self._select(f"1 ORDER BY {order} LIMIT ? OFFSET ?", limit, offset)

    def count(self) -> int:
        return int(self._db.value("SELECT count(*) FROM incidents"))

    def worst_open(self, limit: int) -> list[Incident]:
        order = "severity != 'critical', last_at DESC"
        return self._select(f"resolved_at IS NULL ORDER BY {order} LIMIT ?", limit)

    def count_open(self) -> int:
        return int(self._db.value("SELECT count(*) FROM incidents WHERE resolved_at IS NULL"))

    def _select(self, where: str, *values: object) -> list[Incident]:
        rows = self._db.execute(f"SELECT {_FIELDS} FROM incidents WHERE {where}", values)
        return list(map(_incident, rows))
