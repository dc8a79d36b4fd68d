"""The table of actions: each one's claim, and whether it is active.

An active action (the column `open`) is one that the next run revisits.
"""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

import msgspec

from auditor.model.claims import Claim, digest
from auditor.model.evidence import MatchKind
from auditor.model.findings import Action, Finding
from auditor.model.time import Period, from_micros, iso, to_micros
from auditor.store.admissions import DENIED
from auditor.store.database import ONE_ACTION, Queries, json_list
from auditor.store.filters import UNREVIEWED
from auditor.store.ledger import Entry
from auditor.store.removals import fit_to_store
from auditor.store.short_rows import short_claim

BATCH = 100  # One query serves a whole batch, but a larger one would overflow the CPU's cache.
_CLAIM = msgspec.json.Decoder(Claim)
_OVERLAPS = "at >= ? AND began <= ?"
_WITH_KEYS = "json_each(?) CROSS JOIN full_actions actions ON actions.id = value"
_NOT_WITHDRAWN = "NOT (origin = 'sweep' AND judgement IS NULL AND NOT open)"
_LIVE = f"NOT void AND NOT frozen AND {_NOT_WITHDRAWN}"
_AWAKE = "open AND id NOT IN (SELECT action FROM schedule)"
_FAILED = "(SELECT verdict FROM history WHERE history.id = judgement) = 'FAIL'"

ActionKeys = Sequence[int]


class ActionState(NamedTuple):
    is_void: bool = False
    is_failed_deferral: bool = False  # The agent reported `deferred`, and the verdict is FAIL.
    is_frozen: bool = False


class Actions(Queries):
    def put(self, *claims: Claim) -> None:
        """Add each action or replace its claim, and make it active unless it is void.

        A frozen action stays as it is, unless a person asks for that manual check again.
        """
        self.put_reported((claim, ()) for claim in claims)

    def put_reported(self, claims: Iterable[tuple[Claim, Sequence[Entry]]]) -> None:
        """As `put`, given each claim's rows of the ledger, so that it need not repeat them."""
        rows = []
        for claim, entries in claims:
            stored = short_claim(claim, [(entry.id, entry.report) for entry in entries])
            began, at = map(to_micros, claim.span)
            rows.append((claim.agent, claim.action_id, claim.origin, began, at, *stored))
        self._db.executemany(
            "INSERT INTO actions (agent, action_id, origin, began, at, claim, ledger_id)"
            " VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET origin = excluded.origin,"
            " began = excluded.began, at = excluded.at, claim = excluded.claim,"
            " ledger_id = excluded.ledger_id, open = NOT void, frozen = 0"
            " WHERE NOT frozen OR excluded.origin IN ('typed', 'look')",
            rows,
        )

    def key_of(self, claim: Claim | Finding) -> int:
        return self._keys(ONE_ACTION, claim.action_id, claim.agent)[0]

    def reassign(self, action_id: str, old: str, new: str) -> None:
        """Give an action and its finding to another agent, unless that agent has the same id."""
        for table in ("actions", "findings"):
            sql = f"UPDATE OR IGNORE {table} SET agent = ? WHERE {ONE_ACTION}"
            self._db.execute(sql, (new, action_id, old))

    def activate(self, key: int) -> None:
        """Have the next run revisit the action, even if its finding is final."""
        self._db.execute("UPDATE actions SET open = 1 WHERE id = ? AND NOT void", (key,))

    def active(self) -> ActionKeys:
        return self._keys("open")

    def earliest_active(self) -> datetime | None:
        at = self._db.value("SELECT min(at) FROM actions WHERE open")
        return None if at is None else from_micros(at)

    def awake(self) -> ActionKeys:
        return self._keys(_AWAKE)

    def unreported(self) -> ActionKeys:
        """The swept actions that are awake."""
        return self._keys(f"{_AWAKE} AND origin = 'sweep'")

    def rivals(self, period: Period) -> ActionKeys:
        """The active, reported actions of this period that may still be matched to a record."""
        confirmed = (
            "EXISTS (SELECT 1 FROM backing WHERE action = actions.id) AND EXISTS (SELECT 1"
            " FROM findings f WHERE f.action_id = actions.action_id AND f.agent = actions.agent"
            " AND f.claim = 'confirmed' AND f.reported = 'succeeded')"
        )
        where = f"open AND origin = 'agent' AND {_OVERLAPS} AND NOT ({confirmed})"
        return self._keys(where, *map(to_micros, period))

    def reopen(self, periods: Iterable[Period], *, only_failed: bool = False) -> int:
        """Make the final actions of these periods active again, and count them."""
        which = f"{_LIVE} AND {_FAILED}" if only_failed else _LIVE
        return self._db.executemany(
            f"UPDATE actions SET open = 1 WHERE {_OVERLAPS} AND NOT open AND {which}",
            [tuple(map(to_micros, period)) for period in periods],
        ).rowcount

    def since(self, time: datetime) -> ActionKeys:
        return self._keys(f"at >= ? AND {_LIVE}", to_micros(time))

    def unpin(self, keys: ActionKeys, reason: str) -> None:
        """Have these actions judged under today's policy. Their history keeps the reason."""
        [redacted] = fit_to_store(self._db, reason)
        sql = (
            "UPDATE actions SET pins = '', pins_id = NULL, open = NOT void, reason = ? WHERE id = ?"
        )
        self._db.executemany(sql, ((redacted, key) for key in keys))

    def batches(self, keys: ActionKeys) -> Iterator[list[Action]]:
        sql = f"SELECT actions.id, claim, pins FROM {_WITH_KEYS}"
        for start in range(0, len(keys), BATCH):
            rows = self._db.execute(sql, (json_list(keys[start : start + BATCH]),))
            yield [Action(key, _CLAIM.decode(claim), pins) for key, claim, pins in rows]

    def any_unsettled(self, period: Period, now: datetime) -> bool:
        """Whether an active action of the period is still watched, or has not been reviewed."""
        tables = "actions LEFT JOIN findings USING (action_id, agent)"
        where = f"open AND {_OVERLAPS} AND ({UNREVIEWED.where} OR watch_until > ?)"
        return self._db.exists(f"{tables} WHERE {where}", *map(to_micros, period), iso(now))

    def not_frozen(self, keys: ActionKeys) -> ActionKeys:
        return self._keys("id IN (SELECT value FROM json_each(?)) AND NOT frozen", json_list(keys))

    def get(self, key: int) -> Action:
        return next(self.batches([key]))[0]

    def matched_to(self, record_row: int) -> ActionKeys:
        where = "id IN (SELECT action FROM backing WHERE record = ? AND strength = ?)"
        return self._keys(where, record_row, int(MatchKind.EXCLUSIVE))

    def state(self, agent: str, action_id: str) -> ActionState:
        row = self._db.execute(
            "SELECT void, verdict = 'FAIL' AND reported = 'deferred', frozen FROM actions"
            " LEFT JOIN findings USING (action_id, agent) WHERE agent = ? AND action_id = ?",
            (agent, action_id),
        ).fetchone()
        return ActionState(*map(bool, row or ()))

    def set_void(self, key: int, void: bool) -> bool:
        """Make the action void or restore it. Return whether that changed it."""
        sql = (
            "UPDATE actions SET void = ?1, open = NOT (?1 OR frozen)"
            " WHERE id = ?2 AND (void > 0) != ?1"
        )
        return bool(self._db.execute(sql, (void, key)).rowcount)

    def release_matches(self, key: int) -> None:
        """Free the action's records, and remember the matches for evidence bundles."""
        matches = "SELECT action, selection, record, strength FROM backing WHERE action = ?"
        self._db.execute(f"REPLACE INTO released {matches}", (key,))
        self._db.execute("DELETE FROM backing WHERE action = ?", (key,))

    def take_voided(self) -> list[Period]:
        """The spans of the actions made void since the last call, which sets `void` from 1 to 2."""
        sql = "UPDATE actions SET void = 2 WHERE void AND void = 1 RETURNING began, at"
        return [Period(*map(from_micros, row)) for row in self._db.execute(sql).fetchall()]

    def is_matched(self, key: int) -> bool:
        return self._db.exists("backing WHERE action = ?", key)

    def is_judged(self, key: int) -> bool:
        return self._db.exists("history WHERE action = ?", key)

    def unjudged(self) -> int:
        return len(self._keys("open AND judgement IS NULL"))

    def with_subject(self, subject: str) -> ActionKeys:
        where = "(action_id, agent) IN (SELECT action_id, agent FROM findings WHERE subject = ?)"
        return self._keys(where, subject)

    def with_param(self, param: str, value: str) -> ActionKeys:
        """The reported actions whose claims give this value for this parameter."""
        return self._db.column(
            "SELECT id FROM full_actions WHERE origin = 'agent' AND NOT void"
            " AND json_extract(claimed_params, ?) = ? ORDER BY at",
            f"$.{param}",
            value,
        )

    def successes(self, check: str | None, param: str) -> Iterator[Claim]:
        """The agents' claims with this parameter that say that the action was done and not undone.

        With no `check`, they are those of every check.
        """
        rows = self._db.execute(
            "SELECT claim FROM full_actions WHERE origin = 'agent' AND NOT void"
            " AND (?1 IS NULL OR claimed_check = ?1)"
            " AND json_extract(claimed_params, '$.' || ?2) IS NOT NULL"
            " ORDER BY at, agent, action_id",
            (check, param),
        )
        claims = (_CLAIM.decode(claim) for (claim,) in rows)
        return (claim for claim in claims if claim.succeeded)

    def denied(self, by: datetime) -> ActionKeys:
        """The actions whose escalations a person had denied by then."""
        denied = f"SELECT action_id, agent FROM admissions WHERE {DENIED} AND decided_at <= ?"
        return self._keys(f"(action_id, agent) IN ({denied})", to_micros(by))

    def earliest_awake_denial(self) -> datetime | None:
        """When the earliest denied action that is awake began, or asked the server."""
        denied = f"SELECT action_id, agent, at AS asked_at FROM admissions WHERE {DENIED}"
        tables = f"({denied}) CROSS JOIN actions USING (action_id, agent)"
        at = self._db.value(f"SELECT min(min(began, asked_at)) FROM {tables} WHERE {_AWAKE}")
        return None if at is None else from_micros(at)

    def drop_unjudged(self, keys: ActionKeys) -> None:
        """Deactivate swept actions without a finding. A later sweep may activate them again."""
        rows = [(key,) for key in keys]
        self._db.executemany("DELETE FROM backing WHERE action = ?", rows)
        self._db.executemany("UPDATE actions SET open = 0 WHERE id = ?", rows)

    def find(self, action_id: str, *, withdrawn: bool) -> ActionKeys:
        """The actions with this id, with or without the swept ones that were withdrawn."""
        where = "action_id = ?" if withdrawn else f"action_id = ? AND (void OR {_NOT_WITHDRAWN})"
        return self._keys(where, action_id)

    def spans(self, keys: ActionKeys) -> Iterator[Period]:
        rows = self._db.execute(f"SELECT began, at FROM {_WITH_KEYS}", (json_list(keys),))
        return (Period(from_micros(began), from_micros(at)) for began, at in rows)

    def input_digests(self, keys: ActionKeys) -> dict[int, str]:
        """A digest of each action's claim and of the records that are matched to it."""
        rows = self._db.execute(
            "SELECT actions.id, claim || coalesce((SELECT group_concat(selection || record)"
            f" FROM backing WHERE action = actions.id), '') FROM {_WITH_KEYS}",
            (json_list(keys),),
        )
        return {key: digest(text)[:16] for key, text in rows}

    def _keys(self, where: str, *values: object) -> ActionKeys:
        rows = self._db.execute(f"SELECT id FROM actions WHERE {where} ORDER BY at", values)
        return array("q", (key for (key,) in rows))
