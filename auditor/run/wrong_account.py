"""Telling a key for the wrong account from an agent that invents ids."""

from collections import defaultdict
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from auditor.definition.policy import Policy
from auditor.model.claims import Claim
from auditor.model.reading import Stream, Want
from auditor.model.time import Period
from auditor.run.session import Session
from auditor.store.actions import ActionKeys

_TOO_MANY = 3  # missing ids, with none found


class _IdUse(NamedTuple):
    """Where a check looks for an id that the claim gives."""

    param: str
    streams: list[Stream]  # one for each of the agent's accounts
    key: str
    names_record: bool  # if not, finding nothing does not show that the id is missing
    is_own: bool  # whether it is the id of the record that the action would make


def reject_wrong_accounts(session: Session, keys: ActionKeys | None) -> bool:
    """Gives whether any source was rejected. With no `keys`, all the active actions count."""
    doubts = session.workspace.coverage.doubts
    before = len(doubts)
    _reject_repeated(session)
    _reject_unproven(session, keys)
    return len(doubts) > before


def _reject_repeated(session: Session) -> None:
    """If two of an agent's sources showed one account, each record could match two claims."""
    for sources in session.policies.account_groups:
        first_to_show: dict[str, str] = {}
        for source in sources:
            account = session.workspace.accounts.shown_by(source)
            if account and (first := first_to_show.setdefault(account, source)) != source:
                reason = f"it shows the same account as {first}; take one out of the settings"
                session.workspace.reject_source(source, reason)


def _reject_unproven(session: Session, keys: ActionKeys | None) -> None:
    """A source that has never confirmed a claim, and lacks every id asked of it, proves nothing."""
    workspace, last_run = session.workspace, session.runs.last_nightly()
    unproven = {
        source
        for source in session.sources.opened - workspace.coverage.doubts.keys()
        if not session.settings.sources[source][1].names_account
        and not workspace.accounts.has_matched_a_claim(source)
    }
    if not unproven:
        return
    for source, missing in _missing_ids(
        session, keys or session.actions.active(), unproven
    ).items():
        was_doubted = last_run and source in last_run.sources and last_run.sources[source].doubt
        if len(missing) < _TOO_MANY and not was_doubted:
            continue
        if not workspace.accounts.confirmed_under(session.policies.using(source)):
            workspace.reject_source(
                source,
                "it has none of the ids that claims name, and has never confirmed a claim;"
                " check that it is the account in which the agent works",
            )


def _missing_ids(session: Session, keys: ActionKeys, sources: set[str]) -> dict[str, set[str]]:
    """For each of the sources that has none of the claims' ids, those that it surely lacks."""
    workspace, missing = session.workspace, defaultdict(set)
    for action in chain.from_iterable(session.actions.batches(keys)):
        if not sources:
            break
        claim = action.claim
        for use in _id_uses(session.policies.rule_policies(action).base.policy):
            unproven = [stream for stream in use.streams if stream.source in sources]
            if not unproven or not (value := claim.params.get(use.param)):
                continue
            if found_in := {s.source for s in use.streams if workspace.lookup(s, use.key, value)}:
                sources = sources - found_in
                continue
            for stream in unproven:
                if _is_missing(session, claim, use, stream):
                    missing[stream.source].add(value)
    return {source: ids for source, ids in missing.items() if source in sources}


def _is_missing(session: Session, claim: Claim, use: _IdUse, stream: Stream) -> bool:
    # The id that an honest failure gives for its own record is expected to be missing.
    if claim.origin not in ("agent", "said") or (use.is_own and not claim.succeeded):
        return False
    value, workspace = claim.params[use.param], session.workspace
    if workspace.gap(stream, Want(use.key, value, Period(claim.at, claim.at))):
        return False
    return use.names_record or value in workspace.coverage.missing[stream.source]


@lru_cache(64)
def _id_uses(policy: Policy) -> list[_IdUse]:
    uses = []
    for selection, stream in policy.streams.items():
        if not isinstance(stream, Stream):
            continue
        streams, keys = [stream, *policy.other_streams(stream)], ("id", *selection.type.keys)
        for conditions in (*selection.named, *selection.by):
            is_own = conditions in selection.named
            names_record = is_own or selection.mode == "one"
            for condition in conditions:
                if (param := condition.param) in policy.check.id_params and condition.field in keys:
                    uses.append(_IdUse(param, streams, condition.field, names_record, is_own))
    return uses
