"""Runs, the policies that they judged by, and how far each sweep has got."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any, NamedTuple

import msgspec

from auditor import __version__
from auditor.model.summary import Summary
from auditor.model.time import from_micros, to_micros
from auditor.store.database import Database, to_json


class Swept(NamedTuple):
    start: datetime
    end: datetime | None  # None until a sweep has been complete


class Runs:
    def __init__(self, db: Database) -> None:
        self._db = db

    def start(self, command: str, now: datetime, settings: str) -> int:
        row = self._db.execute(
            "INSERT INTO runs VALUES (NULL, ?, ?, ?, ?, NULL)",
            (command, __version__, to_micros(now), settings),
        ).lastrowid
        assert row
        return row

    def finish(self, summary: Summary) -> None:
        self._db.execute(
            "UPDATE runs SET summary = ? WHERE id = ?", (to_json(summary), summary.run_id)
        )

    def latest_time(self) -> datetime | None:
        [(latest,)] = self._db.execute("SELECT max(started_at) FROM runs")
        return None if latest is None else from_micros(latest)

    def last_nightly(self) -> tuple[int, str | None]:
        """The id and settings of the last `run` that finished."""
        found = self._db.execute(
            "SELECT id, settings FROM runs WHERE command = 'run' AND summary IS NOT NULL"
            " ORDER BY id DESC LIMIT 1"
        ).fetchone()
        return (found[0], found[1]) if found else (0, None)

    def save_policy(self, hash: str, document: Mapping[str, Any]) -> None:
        self._db.execute("INSERT OR IGNORE INTO policies VALUES (?, ?)", (hash, to_json(document)))

    def policies(self) -> Iterator[tuple[str, dict[str, Any]]]:
        for hash, document in self._db.execute("SELECT hash, document FROM policies").fetchall():
            yield hash, msgspec.json.decode(document)

    def swept(self, agent: str, source: str) -> Swept | None:
        found = self._db.execute(
            "SELECT start, end FROM sweeps WHERE agent = ? AND source = ?", (agent, source)
        ).fetchone()
        return found and Swept(from_micros(found[0]), found[1] and from_micros(found[1]))

    def save_sweep(self, agent: str, source: str, swept: Swept) -> None:
        self._db.execute(
            "INSERT OR REPLACE INTO sweeps VALUES (?, ?, ?, ?)",
            (agent, source, to_micros(swept.start), swept.end and to_micros(swept.end)),
        )
