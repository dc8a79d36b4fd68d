"""Everything that one run has open: its database, workspace, settings and sources."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from auditor.config.catalogue import Catalogue, shipped
from auditor.config.policies import Policies
from auditor.config.settings import Settings
from auditor.config.settings_file import SettingsFile
from auditor.connectors.transport.recording import Recorder, Replayer
from auditor.evidence.workspace import Workspace
from auditor.host import Host
from auditor.matching.accounts import AccountSearch
from auditor.matching.matcher import MatchContext
from auditor.model.errors import UsageError
from auditor.model.summary import Summary
from auditor.model.time import iso
from auditor.run.keys import StoreKey, recording_key, replay_key, sign_writes
from auditor.run.sources import Sources
from auditor.store.actions import Actions
from auditor.store.admissions import Admissions
from auditor.store.database import Database, connect, one_run_at_a_time, scratch_copy
from auditor.store.dependencies import Dependencies
from auditor.store.findings import Findings
from auditor.store.incidents import Incidents
from auditor.store.ledger import Ledger
from auditor.store.mentioned import track_mentions
from auditor.store.runs import Runs, Source
from auditor.store.schedule import Schedule


def _quiet(_: str) -> None:
    pass


@dataclass(frozen=True)
class RunSetup:
    file: SettingsFile
    database: Path | None  # None for a scratch one
    host: Host = field(default_factory=Host)
    catalogue: Catalogue = field(default_factory=shipped)
    record: Path | None = None
    replay: Path | None = None
    store: bool = True  # if not, the database is left as it was found
    full: bool = False  # whether to read and judge every active action, changed or not
    progress: Callable[[str], None] = _quiet
    tell: Callable[[str], None] = _quiet  # for what must be said at once


class Session:
    def __init__(
        self,
        command: str,
        setup: RunSetup,
        db: Database,
        settings: Settings,
        recording: Recorder | Replayer | None,
        now: datetime,
        resources: ExitStack,
    ) -> None:
        """What the session opens is closed with `resources`."""
        self.db, self.settings, self.now = db, settings, now
        self.progress, self.tell = setup.progress, setup.tell
        self.full = setup.full or (isinstance(recording, Replayer) and recording.full)
        self.runs, self.actions, self.findings = Runs(db), Actions(db), Findings(db)
        store_key = StoreKey(db, setup.database, setup.store, now)
        self.run_id = self.runs.start(command, now, settings.document)
        self.ledger, self.mentioned = Ledger(db), resources.enter_context(track_mentions(db))
        self.admissions, self.incidents = Admissions(db), Incidents(db)
        served = {
            name: {type.type_name for type in vendor.serves}
            for name, (vendor, _) in settings.sources.items()
        }
        self.workspace = resources.enter_context(Workspace(db, now, served))
        self.schedule = Schedule(db)
        self.dependencies = Dependencies(self.workspace.records, settings.catalogue.types)
        self.key_since = store_key.since  # when the digest key took the place of another
        self.policies = Policies(settings, self.runs)
        sources = Sources(settings, setup.host.environ, recording, self.policies.marks, store_key)
        self.sources = resources.enter_context(closing(sources))
        self.match_context = MatchContext(self.workspace, self.policies, self.fetch, self.progress)
        self.account_search = AccountSearch(self.workspace, self.policies, self.fetch)
        self.unswept = False  # whether a sweep was left incomplete
        self.summary = Summary(run_id=self.run_id)
        if store_key.replaced:
            self.summary.notes.append(
                "The digest key is not the one that this database was last used with, so stored"
                " records no longer match on contacts until they are read again."
            )

    def fetch(self) -> None:
        self.sources.fetch(self.workspace, self.progress)

    def describe_sources(self) -> dict[str, Source]:
        """What each source has been like in this run so far."""
        coverage = self.workspace.coverage
        return {
            name: Source(
                options.type,
                options.base_url,
                tuple(type.type_name for type in vendor.serves),
                coverage.as_of.get(name),
                coverage.doubts.get(name),
                failed=name in coverage.failures,
            )
            for name, (vendor, options) in self.settings.sources.items()
        }


@contextmanager
def open_session(command: str, setup: RunSetup) -> Iterator[Session]:
    if setup.record and setup.replay:
        raise UsageError("give --record or --replay, not both")
    with ExitStack() as stack:
        # Recordings use the key of the database that the settings name, whatever --db says.
        replayer = None
        if setup.replay:
            key = replay_key(setup.file.database, setup.replay)
            replayer = stack.enter_context(closing(Replayer(setup.replay, key)))
        environ, recorded = setup.host.environ, replayer.sources if replayer else {}
        settings = Settings(setup.file, setup.catalogue, environ, recorded)
        path = setup.database
        if path and setup.store:
            notice = f"Waiting for another run to finish with {path}."
            stack.enter_context(one_run_at_a_time(path, lambda: setup.tell(notice)))
        if path and not setup.store and path.exists():
            db = stack.enter_context(closing(scratch_copy(path)))
        else:
            db = stack.enter_context(closing(connect(path if setup.store else None, create=True)))
        if path and setup.store:
            sign_writes(db, settings.folder, environ)
        now = replayer.now if replayer else setup.host.clock()
        if setup.store and replayer and (latest := Runs(db).latest_time()) and latest > now:
            raise UsageError(
                f"the recording is from {iso(now)}, before the last run in {path}, and would undo"
                " newer findings; give another --db"
            )
        recording: Recorder | Replayer | None = replayer
        if setup.record:
            types = {name: options.recorded() for name, (_, options) in settings.sources.items()}
            key = recording_key(setup.file.database)
            recorder = Recorder(setup.record, now, types, key, setup.full)
            recording = stack.enter_context(closing(recorder))
        yield Session(command, setup, db, settings, recording, now, stack)
