"""Audits one action in the agent's own process, for the client's `check_holds`."""

import time
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path

from auditor.claims.unknown_fields import FIELDS, other_fields
from auditor.client.reporters import as_text
from auditor.config.catalogue import catalogue_for
from auditor.config.settings_file import SettingsFile
from auditor.rows import field_name
from auditor.run.session import RunSetup, open_session
from auditor.run.single import ManualCheck, check_one
from auditor.store.filters import FindingFilter


class UndecidedError(Exception):
    """The records neither confirm nor contradict the action yet."""


def broken_rule(
    check_name: str | None,
    row: Mapping[str, object],
    params: Mapping[str, object],
    agent: str | None,
    began: datetime,
    config: Path | None,
    wait: float,
) -> str | None:
    """Describe the broken rule, or return None if the action passes.

    `row` is the action's report. `check_name` and `params` take the place of what it gives.
    """
    file = SettingsFile.read(config)
    setup = RunSetup(file, None, catalogue=catalogue_for(file))
    check = setup.catalogue.check(check_name or str(row["check"]))
    # The row is read as a run would read it, so that a misspelt parameter raises an error.
    fields = {field_name(name): value for name, value in row.items() if value is not None}
    if check.name == fields.get("check"):
        other_fields(check, {**dict.fromkeys(FIELDS), **fields, **params})
    given = {**{name: fields.get(name) for name in check.params}, **params}
    cleaned = check.clean(((n, as_text(v)) for n, v in given.items() if v is not None), None)
    deadline = time.monotonic() + wait
    while True:
        with open_session("check", setup) as session:
            action = check_one(session, ManualCheck(check, cleaned, agent, began, "succeeded"))
            [finding] = session.findings.select(FindingFilter.of_action(action.claim))
        if finding.verdict != "PENDING" or time.monotonic() >= deadline:
            break
        time.sleep(1)
    if finding.verdict == "PASS":
        return None
    if finding.verdict != "FAIL":
        raise UndecidedError(finding.headline)
    # Without the ledger, the records of the agent's earlier actions look like duplicates.
    # So a rule about unclaimed records cannot fail the postcondition.
    unclaimed = {name for name, selection in check.selections.items() if selection.unclaimed}
    for rule in finding.rules:
        if rule.result == "broken" and check.rules[rule.rule].uses.isdisjoint(unclaimed):
            return f"{rule.rule}: {rule.message}"
    raise UndecidedError(finding.headline)
