"""Checking that fields which repeat one another agree, because a reader may go by either."""

from collections.abc import Iterator

import msgspec

from auditor.engine.judge import verdict_of
from auditor.model.claims import AgentReport, Claim, digest
from auditor.model.erasure import ERASED
from auditor.model.findings import RuleResult
from auditor.model.time import to_micros
from auditor.store.bundle_rows import BundleRows
from auditor.store.database import Database

_RULES = msgspec.json.Decoder(list[RuleResult])


def inconsistent_rows(db: Database) -> Iterator[str]:
    for check in (_documents, _reports, _claims, _history, _findings, _reviews):
        yield from check(BundleRows(db))


def _documents(rows: BundleRows) -> Iterator[str]:
    for table in ("policies", "settings"):
        for hash, document in rows.documents(table):
            if ERASED not in document and digest(msgspec.json.decode(document))[:16] != hash:
                yield f"The {table} row (hash {hash}) does not have that hash."


def _reports(rows: BundleRows) -> Iterator[str]:
    targets = set()
    for id, text, *columns in rows.reports():
        report = msgspec.json.decode(text, type=AgentReport)
        action = report.action or report.check or ""
        if columns != [report.agent, report.action_id, to_micros(report.at), report.status, action]:
            yield f"The ledger row (id {id}) differs from its report."
        given = [report.target] if report.target else report.params.values() or [""]
        targets |= {(report.agent, report.action_id, target) for target in given}
    # The server files an outcome under its attempt's target, so any report of the action will do.
    for id, *filed_under in rows.targets():
        if tuple(filed_under) not in targets:
            yield f"The ledger row (id {id}) has a target that its action's reports do not give."


def _claims(rows: BundleRows) -> Iterator[str]:
    for id, text, *columns in rows.claims():
        claim = msgspec.json.decode(text, type=Claim)
        if columns != [claim.agent, claim.action_id, claim.origin, *map(to_micros, claim.span)]:
            yield f"The actions row (id {id}) differs from its claim."


def _history(rows: BundleRows) -> Iterator[str]:
    for id, verdict, headline, text in rows.judgements():
        rules = _RULES.decode(text)
        # A headline other than a PASS's ends with a rule's message, whose capital it may drop.
        endings = tuple(rule.message[1:] for rule in rules if verdict_of([rule.result]) == verdict)
        if verdict != verdict_of([rule.result for rule in rules]):
            yield f"The history row (id {id}) has another verdict than its rules give."
        elif verdict != "PASS" and ERASED not in headline and not headline.endswith(endings):
            yield f"The history row (id {id}) has another headline than its rules give."
    for id in rows.judgements_out_of_sequence():
        yield f"The history row (id {id}) does not follow from the one before it."
    for id in rows.misdated_judgements():
        yield f"The history row (id {id}) has another time than its run."


def _findings(rows: BundleRows) -> Iterator[str]:
    for action_id, agent in rows.findings_unlike_history():
        yield f"The findings row (action_id {action_id}, agent {agent}) differs from its history."


def _reviews(rows: BundleRows) -> Iterator[str]:
    """A review repeats the verdict and the broken rules of the judgement that was reviewed."""
    for id, action, verdict, text in rows.reviews():
        reviewed = msgspec.json.decode(text, type=dict[str, RuleResult] | list[str])
        for rules in rows.rules_judged(action, verdict):
            broken = {rule.rule: rule for rule in _RULES.decode(rules) if rule.result == "broken"}
            if reviewed in (broken, list(broken)):  # format 1 kept only the rules' names
                break
        else:
            yield f"The reviews row (id {id}) is of a judgement that the history does not have."
