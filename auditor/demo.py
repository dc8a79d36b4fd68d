"""`auditor demo`: nightly runs over shipped recordings, and an agent under the guard."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path

from auditor.client.reporters import Reporter
from auditor.client.verified import guard_verified
from auditor.config.settings_file import SettingsFile
from auditor.guard.service import GuardService
from auditor.host import Host
from auditor.run import nightly
from auditor.run.ingest import ClaimFiles
from auditor.run.session import RunSetup, Session, open_session
from auditor.store.filters import FindingFilter

_FOLDER = Path(str(files("auditor.fixtures"))) / "demo"
DEMO_SETTINGS, ONE_TRADE = _FOLDER / "auditor.toml", _FOLDER / "one-trade"


@contextmanager
def run_demo(db: Path) -> Iterator[Session]:
    """Audit the traces and each night. Yield the last session, with a summary of all findings."""
    settings = SettingsFile.read(DEMO_SETTINGS)
    setup = RunSetup(settings, db, Host(environ={}), replay=_FOLDER / "traces")
    traces = ClaimFiles([_FOLDER / "traces" / "conversations.jsonl"], log="messages")
    with open_session("run", setup) as session:
        nightly.run(session, traces)
    nights = sorted(_FOLDER.glob("night-*"))
    for night in nights:
        with open_session("run", RunSetup(settings, db, Host(environ={}), replay=night)) as session:
            if night == nights[-1]:
                _fail_a_rollback(session)
            nightly.run(session, ClaimFiles(sorted(night.glob("claims.*"))))
            if night == nights[-1]:
                session.summary.count(*session.findings.count(FindingFilter()))
                yield session


class _DirectReporter(Reporter):
    """Reports to the real guard, without HTTP."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._guard = GuardService(session.db, session.settings, guarding=True)

    def _send(self, text: str, is_attempt: bool) -> list[str]:
        fields, now = json.loads(text) | {"at": None}, self._session.now
        with self._session.db.transaction():
            if is_attempt:
                return list(self._guard.attempt("ops-bot", fields, now).reasons)
            self._guard.outcome("ops-bot", fields, now)
        return []


def _fail_a_rollback(session: Session) -> None:
    """The first action's rollback fails, so the guard holds the second."""

    def restore() -> None:
        raise OSError("the snapshot is missing")

    for action_id, target in (("migrate-orders", "orders-db"), ("migrate-billing", "billing-db")):
        guard_verified(
            action="migrate",
            target=target,
            work=lambda: None,
            postconditions={"row_counts_match": lambda: False},
            rollback=restore,
            action_id=action_id,
            report_to=_DirectReporter(session),
        )
