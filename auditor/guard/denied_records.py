"""The actions that people have denied, so that a run can tell if one was done all the same."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from itertools import chain, combinations

from auditor.definition.rule_policies import RulePolicies
from auditor.engine.case import Case
from auditor.engine.compare import Criterion, meets
from auditor.engine.query import Query
from auditor.engine.select import keyed_records
from auditor.evidence.workspace import Workspace
from auditor.model.claims import Claim
from auditor.model.evidence import Denial, MatchKind
from auditor.model.findings import Action
from auditor.model.reading import Stream
from auditor.model.records import Record
from auditor.model.time import ALWAYS, CLOCK_SKEW, Period
from auditor.store.actions import Actions
from auditor.store.admissions import Admission, Admissions
from auditor.store.database import Database

_MOST_PARTS = 10  # every combination of this many records is added up


def load_denials(
    db: Database, evidence: Workspace, policies_of: Callable[[Action], RulePolicies]
) -> dict[Stream, list[Denial]]:
    """Describe each denied action by the records read for it, such as its order's payments."""
    actions, admissions, denials = Actions(db), Admissions(db), defaultdict(list)
    with evidence.trusting_stored():
        for action in chain.from_iterable(actions.batches(actions.denied(evidence.now))):
            query = Case(action, policies_of(action), evidence).primary_query()
            if not query or not query.by[0]:  # it does not say what it was to act on
                continue
            denied = admissions.get(action.claim.agent, action.claim.action_id)
            assert denied
            in_force = Period(denied.at - CLOCK_SKEW, action.claim.denial_lifted_at or ALWAYS.end)
            part_ids = _part_ids(query, in_force, evidence)
            describes = partial(_describes, [*query.by[0], *query.where], part_ids)
            too_late = partial(_was_allowed_before, admissions, denied)
            denial = Denial(action.claim, denied.at, query.footprint, describes, part_ids, too_late)
            denials[query.stream].append(denial)
    return denials


def _was_allowed_before(admissions: Admissions, denied: Admission, claim: Claim) -> bool:
    """Whether the server allowed this claim while the denied action was still undecided."""
    admission = admissions.get(claim.agent, claim.action_id)
    if not admission or not denied.decided_at or claim.retold:
        return False
    return admission.state == "allowed" and admission.at < denied.decided_at


def _part_ids(query: Query, period: Period, evidence: Workspace) -> set[str]:
    """The ids of the agent's records that add up to the denied one, as 60 and 25 do to 85."""
    if not query.keyed:
        return set()
    candidates = []
    for stored in keyed_records(query, period):
        record = stored.record
        if query.footprint:
            is_agents = query.footprint.contains(record)
        else:
            is_agents = bool(evidence.matched_action(stored.row, MatchKind.EXCLUSIVE))
        may_be_part = meets(record, query.by[0]) is True and meets(record, query.where) is False
        if is_agents and may_be_part and record.state != "void" and period.contains(record.at):
            candidates.append(record)
    ids: set[str] = set()
    for size in range(2, _MOST_PARTS + 1):
        for parts in combinations(candidates[:_MOST_PARTS], size):
            whole = query.stream.type.combined(parts)
            if whole and meets(whole, query.where) is True:
                ids.update(part.id for part in parts)
    return ids


def _describes(criteria: list[Criterion], part_ids: set[str], record: Record) -> bool:
    return meets(record, criteria) is True or any(part.id in part_ids for part in record.parts())
