"""Choosing the rows that go into a bundle, by watching what judging the actions looks at."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain

from auditor.definition.rule_policies import RulePolicies
from auditor.engine.case import Case
from auditor.engine.judge import judge
from auditor.evidence.workspace import Workspace
from auditor.guard.denied_records import load_denials
from auditor.integrity.bundle.history import earlier_judgements
from auditor.integrity.bundle.past_policies import PastPolicies
from auditor.matching.candidates import find_candidates
from auditor.model.claims import Claim
from auditor.model.evidence import Denial, StoredRecord, WindowIndexSpec, WindowTotal
from auditor.model.findings import Action
from auditor.model.reading import Stream, Want
from auditor.model.records import Record
from auditor.model.time import ALWAYS, Period, Periods, to_micros
from auditor.model.values import Unknown
from auditor.store.actions import ActionKeys, Actions
from auditor.store.database import AMONG_ACTIONS, ONE_ACTION, Database, json_list


class _WatchedWorkspace(Workspace):
    """It notes what is looked at. All that is stored counts as read, so judging goes furthest."""

    def __init__(self, db: Database) -> None:
        super().__init__(db, ALWAYS.end, {})
        self._windows: dict[Stream, Periods] = defaultdict(Periods)
        self._earliest: dict[tuple[Stream, Callable[[Record], bool]], StoredRecord | None] = {}
        self.claims: set[tuple[str, str]] = set()  # the ids and agents of those that were consulted

    def gap(self, stream: Stream, want: Want) -> Unknown | None:
        self._note_key(stream, want.key, want.value)
        if not want.key:
            self._windows[stream].add(want.period)
        return None

    def lookup(
        self, stream: Stream, key: str, value: str, period: Period = ALWAYS
    ) -> list[StoredRecord]:
        self._note_key(stream, key, value)
        return [self._see(stored) for stored in super().lookup(stream, key, value)]

    def matched_record(self, action: int, selection: str, stream: Stream) -> StoredRecord | None:
        stored = super().matched_record(action, selection, stream)
        return stored and self._see(stored)

    def window_total(self, spec: WindowIndexSpec, group: str, period: Period) -> WindowTotal:
        self._windows[spec.stream].add(period)
        return super().window_total(spec, group, period)

    def first_match(self, stream: Stream, test: Callable[[Record], bool]) -> StoredRecord | None:
        """The match that was stored first, as every run that knew of one knew of that."""
        if (stream, test) not in self._earliest:
            sql = "SELECT row, body, last_read FROM records WHERE +stream = ? ORDER BY row"
            rows = self.db.execute(sql, (self.records.stream_id(stream),))
            stored = (self.records.stored(stream, *row) for row in rows)
            match = next((each for each in stored if test(each.record)), None)
            self._earliest[stream, test] = match and self._see(match)
        return self._earliest[stream, test]

    def denials(self, stream: Stream) -> Sequence[Denial]:
        return [each._replace(describes=self._watch(each)) for each in super().denials(stream)]

    def _watch(self, denial: Denial) -> Callable[[Record], bool]:
        def describes(record: Record) -> bool:
            if described := denial.describes(record):
                self.claims.add((denial.claim.action_id, denial.claim.agent))
            return described

        return describes

    def successes(self, check: str | None, param: str, value: str) -> Sequence[Claim]:
        claims = super().successes(check, param, value)
        self.claims.update((claim.action_id, claim.agent) for claim in claims)
        return claims

    def _note_key(self, stream: Stream, key: str, value: str) -> None:
        row = self.records.stream_id(stream), key, value
        self.db.execute("INSERT OR IGNORE INTO consulted VALUES (?, ?, ?)", row)

    def _see(self, stored: StoredRecord) -> StoredRecord:
        self.db.execute("INSERT OR IGNORE INTO seen VALUES (?)", (stored.row,))
        return StoredRecord(stored.row, stored.record, fresh=True)

    def see_windows(self) -> None:
        for stream, windows in self._windows.items():
            self.db.executemany(
                "INSERT OR IGNORE INTO seen SELECT row FROM records"
                " WHERE stream = ? AND at BETWEEN ? AND ?",
                [(self.records.stream_id(stream), *map(to_micros, w)) for w in windows],
            )
        self._windows.clear()


@contextmanager
def chosen_rows(db: Database, policies: PastPolicies, exported: ActionKeys) -> Iterator[None]:
    """Add the exported actions' rivals to the caller's temporary table `included`.

    For the length of the block, the table `seen` has the records that any of these actions looks
    at, and `consulted` has the keys that they look up.
    """
    with (
        db.temporary_table("seen", "(row INTEGER PRIMARY KEY)"),
        db.temporary_table("consulted", "(stream, key, value, UNIQUE (stream, key, value))"),
    ):
        with (
            db.temporary_table("neighbours", "(id INTEGER PRIMARY KEY)"),
            _with_released_matches(db),
            _WatchedWorkspace(db) as evidence,
        ):
            _choose_rows(evidence, policies, exported)
        yield


def _choose_rows(evidence: _WatchedWorkspace, policies: PastPolicies, exported: ActionKeys) -> None:
    db = evidence.db
    evidence.denied = load_denials(db, evidence, policies.rule_policies)
    for table in ("seen", "consulted"):  # only the denials that bear on these actions are wanted
        db.execute(f"DELETE FROM {table}")
    for action in chain.from_iterable(Actions(db).batches(exported)):
        for rule_policies in _all_rule_policies(db, policies, action):
            judge(_case_with_candidates(action, rule_policies, evidence), "", None, 0, evidence.now)
    _note_neighbours(db, policies, exported)
    while rivals := _new_rivals(db, evidence):
        for action in chain.from_iterable(Actions(db).batches(rivals)):
            _case_with_candidates(action, policies.rule_policies(action), evidence).primary_query()


@contextmanager
def _with_released_matches(db: Database) -> Iterator[None]:
    """Within the block, void claims seem still to be matched to the records that they released."""
    if db.exists("released"):
        columns = "action, selection, record, strength"
        db.execute(
            f"CREATE TEMP VIEW backing AS SELECT {columns} FROM main.backing UNION ALL"
            f" SELECT {columns} FROM released JOIN actions ON id = action WHERE void"
        )
    yield
    db.execute("DROP VIEW IF EXISTS temp.backing")


def _all_rule_policies(db: Database, policies: PastPolicies, action: Action) -> set[RulePolicies]:
    """A stale finding may keep results that were reached under other policies than its own."""
    claim = action.claim
    is_stale = db.exists(f"findings WHERE {ONE_ACTION} AND stale", claim.action_id, claim.agent)
    earlier = earlier_judgements(db, action.key) if is_stale else []
    serialized = map(policies.of_judgement, earlier)
    return {policies.rule_policies(action), *map(policies.parse, serialized)}


def _case_with_candidates(action: Action, rule_policies: RulePolicies, evidence: Workspace) -> Case:
    """Return a case that has looked at its candidate records."""
    case = Case(action, rule_policies, evidence)
    for level in range(rule_policies.levels):
        find_candidates(case, level)
    return case


def _note_neighbours(db: Database, policies: PastPolicies, keys: ActionKeys) -> None:
    """List the other claims of the same hours in the temporary table `neighbours`."""
    spans = Periods(span.widened(policies.rival_reach) for span in Actions(db).spans(keys))
    db.executemany(
        "INSERT OR IGNORE INTO neighbours SELECT id FROM actions WHERE at >= ? AND began <= ?"
        " AND origin != 'sweep' AND id NOT IN (SELECT id FROM included)",
        [tuple(map(to_micros, span)) for span in spans],
    )


_NEIGHBOURS = "neighbours CROSS JOIN actions USING (id)"
_UNDECIDED = "(stale OR instr(flagged, ':\"unknown\"'))"
_RIVALS = (
    # Actions that are matched to a record that was seen.
    "SELECT action FROM seen CROSS JOIN backing ON record = row",
    # Actions whose claims the engine consulted.
    f"SELECT id FROM actions WHERE {AMONG_ACTIONS}",
    # Actions that may have had such a match before they were made void, or but for a failed read.
    f"SELECT id FROM {_NEIGHBOURS} JOIN findings USING (action_id, agent)"
    f" WHERE void OR {_UNDECIDED}",
    # Actions, since judged again, whose failed read may have left an exported finding undecided.
    f"SELECT id FROM {_NEIGHBOURS} JOIN findings USING (action_id, agent) WHERE checked_at >"
    " (SELECT min(checked_at) FROM included CROSS JOIN actions USING (id)"
    f" JOIN findings USING (action_id, agent) WHERE exported AND {_UNDECIDED})",
    # Actions that name such a record or its parent, and so may have kept others from matching it.
    "SELECT a.id FROM neighbours CROSS JOIN full_actions a USING (id),"
    " json_each(claimed_params) WHERE value IN"
    " (SELECT id FROM seen CROSS JOIN records USING (row) UNION SELECT value FROM consulted)",
)


def _new_rivals(db: Database, evidence: _WatchedWorkspace) -> list[int]:
    """Include the actions that bear on what has been looked at so far, and return the new ones."""
    evidence.see_windows()
    sql = f"INSERT OR IGNORE INTO included SELECT *, 0 FROM ({' UNION '.join(_RIVALS)})"
    return db.column(f"{sql} RETURNING id", json_list(evidence.claims))
