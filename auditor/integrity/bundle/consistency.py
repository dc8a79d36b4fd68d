"""Checking that fields which repeat one another agree, because a reader may go by either."""

from collections.abc import Iterator

import msgspec

from auditor.engine.judge import verdict_of
from auditor.model.claims import AgentReport, Claim, digest
from auditor.model.erasure import ERASED
from auditor.model.findings import RuleResult
from auditor.model.time import to_micros
from auditor.store.database import Database

_RULES = msgspec.json.Decoder(list[RuleResult])
# SQL for the time at which a row of `runs` started, in the form that findings and history have.
RUN_TIME = "strftime('%Y-%m-%dT%H:%M:%SZ', started_at / 1000000, 'unixepoch')"


def inconsistent_rows(db: Database) -> Iterator[str]:
    for check in (_documents, _reports, _claims, _history, _findings, _reviews):
        yield from check(db)


def _documents(db: Database) -> Iterator[str]:
    for table in ("policies", "settings"):
        for hash, document in db.execute(f"SELECT hash, document FROM {table}"):
            if ERASED not in document and digest(msgspec.json.decode(document))[:16] != hash:
                yield f"The {table} row (hash {hash}) does not have that hash."


def _reports(db: Database) -> Iterator[str]:
    targets = set()
    sql = "SELECT id, report, agent, action_id, at, status, action FROM ledger"
    for id, text, *columns in db.execute(sql):
        report = msgspec.json.decode(text, type=AgentReport)
        action = report.action or report.check or ""
        if columns != [report.agent, report.action_id, to_micros(report.at), report.status, action]:
            yield f"The ledger row (id {id}) differs from its report."
        given = [report.target] if report.target else report.params.values() or [""]
        targets |= {(report.agent, report.action_id, target) for target in given}
    # The server files an outcome under its attempt's target, so any report of the action will do.
    for id, *filed_under in db.execute(
        "SELECT id, agent, action_id, target FROM ledger"
        " WHERE NOT (origin = 'typed' AND target = action_id)"
    ):
        if tuple(filed_under) not in targets:
            yield f"The ledger row (id {id}) has a target that its action's reports do not give."


def _claims(db: Database) -> Iterator[str]:
    sql = "SELECT id, claim, agent, action_id, origin, began, at FROM actions"
    for id, text, *columns in db.execute(sql):
        claim = msgspec.json.decode(text, type=Claim)
        if columns != [claim.agent, claim.action_id, claim.origin, *map(to_micros, claim.span)]:
            yield f"The actions row (id {id}) differs from its claim."


def _history(db: Database) -> Iterator[str]:
    sql = "SELECT id, verdict, headline, rules FROM history WHERE verdict IS NOT NULL"
    for id, verdict, headline, text in db.execute(sql):
        rules = _RULES.decode(text)
        # A headline other than a PASS's ends with a rule's message, whose capital it may drop.
        endings = tuple(rule.message[1:] for rule in rules if verdict_of([rule.result]) == verdict)
        if verdict != verdict_of([rule.result for rule in rules]):
            yield f"The history row (id {id}) has another verdict than its rules give."
        elif verdict != "PASS" and ERASED not in headline and not headline.endswith(endings):
            yield f"The history row (id {id}) has another headline than its rules give."
    for id in db.column(
        "SELECT id FROM (SELECT id, was, lag(verdict) OVER (PARTITION BY action ORDER BY id)"
        " AS previous FROM history) WHERE was IS NOT previous"
    ):
        yield f"The history row (id {id}) does not follow from the one before it."
    sql = f"SELECT id FROM history WHERE at IS NOT (SELECT {RUN_TIME} FROM runs WHERE id = run_id)"
    for id in db.column(sql):
        yield f"The history row (id {id}) has another time than its run."


def _findings(db: Database) -> Iterator[str]:
    """Headlines are compared only within a run, as a later one may reword the finding's alone."""
    for action_id, agent in db.execute(
        "SELECT action_id, agent FROM findings f JOIN actions USING (action_id, agent)"
        " JOIN history h ON h.id = judgement WHERE h.policy != f.policy OR h.run_id > f.run_id"
        " OR h.run_id = f.run_id AND h.headline != f.headline"
    ):
        yield f"The findings row (action_id {action_id}, agent {agent}) differs from its history."


def _reviews(db: Database) -> Iterator[str]:
    """A review repeats the verdict and the broken rules of the judgement that was reviewed."""
    for id, action, verdict, text in db.execute(
        "SELECT id, action, verdict, broken FROM reviews"
        " WHERE action IN (SELECT action FROM history)"  # a bundle has no history of a rival
    ):
        reviewed = msgspec.json.decode(text, type=dict[str, RuleResult] | list[str])
        sql = "SELECT rules FROM history WHERE action = ? AND verdict = ?"
        for rules in db.column(sql, action, verdict):
            broken = {rule.rule: rule for rule in _RULES.decode(rules) if rule.result == "broken"}
            if reviewed in (broken, list(broken)):  # format 1 kept only the rules' names
                break
        else:
            yield f"The reviews row (id {id}) is of a judgement that the history does not have."
