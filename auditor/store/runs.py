"""Runs, the policies that they judged by, and how far each sweep has got."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import msgspec

from auditor import __version__
from auditor.model.claims import digest
from auditor.model.findings import Finding
from auditor.model.summary import Summary
from auditor.model.time import from_micros, to_micros
from auditor.store.database import Queries, to_json
from auditor.store.removals import stored_eraser

Footprints = dict[str, dict[str, Any]]  # by agent, then by source, as the settings have them


class SweepProgress(NamedTuple):
    start: datetime
    end: datetime | None  # None until a sweep has been complete


class Source(msgspec.Struct, frozen=True):
    type: str
    address: str
    serves: tuple[str, ...]
    as_of: datetime | None = None  # how far its data reached, if it lagged
    doubt: str | None = None  # why it seemed to be the wrong account

    failed: bool | None = None  # whether a read of it failed; None in a run of format 1


class Run(NamedTuple):
    id: int
    command: str
    version: str
    started_at: datetime
    taken: int  # the last row of the ledger that it had processed
    sources: dict[str, Source]
    summary: Summary | None  # None unless it finished
    head: str | None  # the hash of the link of the chain that finished it


def _run(row: Sequence[Any]) -> Run:
    values = dict(zip(Run._fields, row, strict=True))
    values["started_at"], values["taken"] = from_micros(values["started_at"]), values["taken"] or 0
    values["sources"] = msgspec.json.decode(values["sources"] or "{}", type=dict[str, Source])
    values["summary"] = values["summary"] and msgspec.json.decode(values["summary"], type=Summary)
    return Run(**values)


class Runs(Queries):
    def start(self, command: str, now: datetime, settings: Mapping[str, Any]) -> int:
        hash = digest(settings)[:16]
        with self._db.transaction():
            sql = "INSERT OR IGNORE INTO settings VALUES (?, ?)"
            self._db.execute(sql, (hash, to_json(settings)))
            sql = "INSERT INTO runs (command, version, started_at, settings) VALUES (?, ?, ?, ?)"
            row = self._db.execute(sql, (command, __version__, to_micros(now), hash)).lastrowid
        assert row
        return row

    def save_sources(self, run_id: int, sources: Mapping[str, Source]) -> None:
        """Store the sources, and the last row of the ledger, that the run is about to judge on."""
        sql = "UPDATE runs SET sources = ?, taken = (SELECT max(row) FROM taken_in) WHERE id = ?"
        with self._db.transaction():
            self._db.execute(sql, (to_json(sources), run_id))

    def finish(self, summary: Summary) -> str | None:
        """Store the summary, and return the head of the chain that seals it."""
        with self._db.transaction():
            if self._db.sealer:
                self._db.sealer.run_id = summary.run_id
            self._save(summary)
        assert summary.run_id
        return self.get(summary.run_id).head

    def add_gap(self, summary: Summary, gap: str) -> None:
        """Add a problem that arose after the run finished. The run keeps its head."""
        summary.gaps.append(gap)
        summary.complete = False
        with self._db.transaction():
            self._save(msgspec.structs.replace(summary, head=None))

    def _save(self, summary: Summary) -> None:
        sql = "UPDATE runs SET summary = ? WHERE id = ?"
        erase = stored_eraser(self._db) or str  # A rejected row or a failed read may be quoted.
        self._db.execute(sql, (erase(to_json(summary)), summary.run_id))

    def get(self, run_id: int) -> Run:
        [run] = self._select(1, "runs.id = ?", run_id)
        return run

    def latest(self, limit: int | None, offset: int = 0) -> list[Run]:
        newest = "SELECT id FROM runs ORDER BY id DESC LIMIT 1 OFFSET ?"
        return self._select(limit, f"runs.id <= ({newest})", offset)

    def count(self) -> int:
        return int(self._db.value("SELECT count(*) FROM runs"))

    def finished_nightly(self, limit: int) -> list[Run]:
        """The latest runs of `auditor run` that finished, latest first."""
        return self._select(limit, "command = 'run' AND summary IS NOT NULL")

    def nightly_since(self, start: datetime) -> list[Run]:
        """The runs of `auditor run` since this time, finished or not, earliest first."""
        return self._select(None, "command = 'run' AND started_at >= ?", to_micros(start))[::-1]

    def _select(self, limit: int | None, where: str, *values: object) -> list[Run]:
        rows = self._db.execute(
            "SELECT runs.id, command, version, started_at, taken, sources, summary, hash FROM runs"
            f" LEFT JOIN chain ON run_id = runs.id WHERE {where} ORDER BY runs.id DESC LIMIT ?",
            (*values, limit or -1),
        )
        return list(map(_run, rows))

    def of_finding(self, finding: Finding) -> Run:
        """The run that last judged the finding on fresh records. A later run may have kept it."""
        start = to_micros(datetime.fromisoformat(finding.checked_at))
        where = "runs.id <= ? AND started_at BETWEEN ? AND ? + 999999"
        return self._select(1, where, finding.run_id, start, start)[0]

    def latest_time(self) -> datetime | None:
        latest = self._db.value("SELECT max(started_at) FROM runs")
        return None if latest is None else from_micros(latest)

    def last_nightly(self) -> Run | None:
        return next(iter(self.finished_nightly(1)), None)

    def noted_fields(self) -> set[tuple[str, str]]:
        """Each check with an extra field of its claims that a finished run has told of."""
        sql = (
            "SELECT checks.key, names.value FROM runs,"
            " json_each(summary, '$.new_fields') AS checks, json_each(checks.value) AS names"
        )
        return set(self._db.execute(sql))

    def last_revisit(self, before: int) -> Run | None:
        """The latest earlier run that was to revisit every active action, finished or not."""
        return next(iter(self._select(1, "command != 'check' AND runs.id < ?", before)), None)

    def changed_settings(self, since: Run | None, run_id: int) -> bool:
        sql = "SELECT count(DISTINCT settings) FROM runs WHERE id IN (?, ?)"
        return since is None or self._db.value(sql, since.id, run_id) > 1

    def settings_stable_since(self, run_id: int) -> datetime:
        """The time since which every run has had the same settings and version as this run."""
        start = self._db.value(
            "SELECT min(started_at) FROM runs WHERE id > (SELECT coalesce(max(id), 0) FROM runs"
            " WHERE (settings, version) != (SELECT settings, version FROM runs WHERE id = ?))",
            run_id,
        )
        return from_micros(start)

    def footprints(self) -> dict[int, Footprints]:
        """The key is a run's start, the `last_read` of what it read. The latest is last."""
        by_settings = {}
        for hash, document in self._db.execute("SELECT hash, document FROM settings"):
            agents = msgspec.json.decode(document)["file"].get("agents", {})
            by_settings[hash] = {name: agent.get("footprint", {}) for name, agent in agents.items()}
        runs = self._db.execute("SELECT started_at, settings FROM runs ORDER BY id")
        return {started_at: by_settings[hash] for started_at, hash in runs}

    def latest_settings(self) -> dict[str, Any]:
        sql = "SELECT document FROM runs JOIN settings ON hash = settings ORDER BY id DESC LIMIT 1"
        return msgspec.json.decode(self._db.value(sql), type=dict[str, Any])

    def save_policy(self, hash: str, document: Mapping[str, Any]) -> None:
        if not self._db.exists("policies WHERE hash = ?", hash):
            with self._db.transaction():
                self._db.execute("INSERT INTO policies VALUES (?, ?)", (hash, to_json(document)))

    def policy(self, hash: str) -> dict[str, Any]:
        document = self._db.value("SELECT document FROM policies WHERE hash = ?", hash)
        return dict(msgspec.json.decode(document))

    def policies(self) -> Iterator[tuple[str, dict[str, Any]]]:
        for hash, document in self._db.execute("SELECT hash, document FROM policies").fetchall():
            yield hash, msgspec.json.decode(document)

    def rules_by_check(self) -> dict[str, set[str]]:
        """The names of every check and rule that a run has judged by."""
        names: dict[str, set[str]] = {}
        for check, rule in self._db.execute(
            "SELECT DISTINCT json_extract(document, '$.check.name'), key"
            " FROM policies LEFT JOIN json_each(document, '$.check.rules')"
        ):
            names.setdefault(check, set()).update([rule] if rule else [])
        return names

    def swept(self, agent: str, source: str) -> SweepProgress | None:
        sql = "SELECT start, end FROM sweeps WHERE agent = ? AND source = ?"
        found = self._db.execute(sql, (agent, source)).fetchone()
        return found and SweepProgress(from_micros(found[0]), found[1] and from_micros(found[1]))

    def save_sweep(self, agent: str, source: str, swept: SweepProgress) -> None:
        row = agent, source, to_micros(swept.start), swept.end and to_micros(swept.end)
        with self._db.transaction():
            self._db.execute("INSERT OR REPLACE INTO sweeps VALUES (?, ?, ?, ?)", row)
