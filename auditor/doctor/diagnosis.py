"""Diagnoses the sources, checks, agents, webhook and database of a set-up."""

import json
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

from auditor.config.catalogue import shipped
from auditor.config.settings import Settings
from auditor.config.settings_file import SettingsFile
from auditor.connectors.base.probes import Result
from auditor.definition.check import Check
from auditor.definition.policy import Policy
from auditor.definition.rule_policies import rule_policies_for
from auditor.doctor.probe import SourceProbe
from auditor.host import Host
from auditor.model.agent_tokens import token_problem
from auditor.model.errors import UsageError
from auditor.model.records import Record
from auditor.model.values import Unknown, join_words
from auditor.store.database import connect
from auditor.store.findings import Findings

Used = set[tuple[str, str]]  # each agent with a check that it has findings of


class Diagnosis(NamedTuple):
    part: str  # "database", or a table of the settings such as "sources.stripe"
    what: str
    result: Result
    message: str


def diagnose(
    file: SettingsFile, names: Sequence[str], database: Path, host: Host
) -> list[Diagnosis]:
    """Diagnose the checks in `names`, or else all checks that seem to be in use."""
    settings = Settings.load(file, host.environ)
    of_database, used = _database(database)
    checks = [settings.catalogue.check(name) for name in names] or _in_use(file, settings, used)
    of_checks: list[Diagnosis] = []
    needs: dict[str, set[type[Record]]] = defaultdict(set)  # the types read from each source
    for policy in (policy for check in checks for policy in _policies(settings, check, used)):
        types = {selection.type for selection in rule_policies_for(policy, {}).base.selections}
        of_checks += _check(policy, types, settings)
        for role in policy.sources:
            for source in policy.sources_of(role):
                needs[source] |= {type for type in types if type.role() == role}
    if not checks:
        advice = "none is set up; choose from `auditor checks`, and run `auditor init CHECK`"
        of_checks.append(Diagnosis("checks", "checks", "problem", advice))
    sources = [source for source in settings.sources if source in needs or not names]
    with ThreadPoolExecutor() as pool:
        results = pool.map(lambda name: _source(settings, name, needs.get(name), host), sources)
        of_sources = [line for lines in results for line in lines]
    of_agents = _agents(settings, used, host.environ)
    of_webhook = _webhook(settings, host.environ)
    return list(dict.fromkeys([*of_sources, *of_checks, *of_agents, *of_webhook, of_database]))


def _source(
    settings: Settings, name: str, needed: set[type[Record]] | None, host: Host
) -> list[Diagnosis]:
    """`needed` is None if no check uses the source, and then all of its types are tried."""
    part, served = f"sources.{name}", set(settings.sources[name].vendor.serves)
    if needed == set():
        reason = "not tried, as every rule that reads it is skipped"
        return [Diagnosis(part, "records", "cannot tell", reason)]
    probe = SourceProbe(settings, name, host.environ, host.clock())
    results = probe.results(served if needed is None else needed & served)
    return [Diagnosis(part, what, *result) for what, result in results]


def _webhook(settings: Settings, environ: Mapping[str, str]) -> Iterator[Diagnosis]:
    if not settings.webhook:
        return
    variable = settings.webhook.url_env
    if environ.get(variable, "").strip():
        yield Diagnosis("webhook", "address", "cannot tell", f"{variable} is set; nothing was sent")
    else:
        yield Diagnosis("webhook", "address", "problem", f"set {variable}")


def _in_use(file: SettingsFile, settings: Settings, used: Used) -> list[Check]:
    """The checks that the settings or findings name, or else those with a source for each role.

    A user's own check that has its sources is always among them, as it was written to be used.
    """
    names = {*file.data.get("checks", ()), *(check for _, check in used)}
    names.update(name for agent in settings.agents.values() for name in agent.checks)
    checks = settings.catalogue.checks.values()
    served = [c for c in checks if all(settings.sources_for(c, role) for role in c.roles)]
    if names.isdisjoint(settings.catalogue.checks):
        return served
    names.update(check.name for check in served if check.name not in shipped().checks)
    return [check for check in checks if check.name in names]


def _policies(settings: Settings, check: Check, used: Used) -> list[Policy]:
    """The policy of each agent that seems to use the check, or else the default policy."""
    able = {source for role in check.roles for source in settings.sources_for(check, role)}
    agents = {agent for agent, name in used if name == check.name} | {
        name
        for name, agent in settings.agents.items()
        if check.name in agent.checks or not able.isdisjoint(agent.footprint)
    }
    return [settings.policy(agent, check) for agent in sorted(agents) or [""]]


def _check(policy: Policy, types: set[type[Record]], settings: Settings) -> Iterator[Diagnosis]:
    part, bound = f"checks.{policy.check.name}", []
    for role in sorted({type.role() for type in types}):
        if not (source := policy.sources.get(role)):
            if not _needs_role(policy, role):
                continue
            advice = policy.unbound[role]
            if policy.check.primary and role != policy.check.primary_role:
                advice += _how_to_skip(policy, role)
            yield Diagnosis(part, role, "problem", advice)
            continue
        needed = {type.type_name for type in types if type.role() == role}
        if lacking := sorted(needed - settings.served[source]):
            advice = f"{source} has no {join_words(lacking)} records; add them, or use another"
            yield Diagnosis(part, role, "problem", advice)
        else:
            bound.append(f"{role}: {join_words([*policy.sources_of(role)])}")
    if bound:
        yield Diagnosis(part, "roles", "ok", ", ".join(bound))
    for name, value in policy.settings.items():
        if isinstance(value, Unknown):
            advice = f"a rule that needs it is UNKNOWN; set it under [{part}]"
            yield Diagnosis(part, name, "warning", advice)


def _how_to_skip(policy: Policy, role: str) -> str:
    """Give the whole setting, with the rules that are skipped already, so that it can be pasted."""
    check = policy.check
    reading = {name for name, found in check.selections.items() if found.type.role() == role}
    needing = [name for name, rule in check.rules.items() if reading.intersection(rule.needs)]
    skip = tuple(dict.fromkeys([*policy.skip, *needing]))
    if _needs_role(replace(policy, skip=skip), role):
        return ""  # The action's own records are read, whichever rules are skipped.
    return f"; or skip the rules that need it, with skip = {json.dumps(skip)}"


def _needs_role(policy: Policy, role: str) -> bool:
    """A record that is read only to keep it from the sweep has no bearing on a verdict."""
    selections = rule_policies_for(policy, {}).base.selections
    optional = policy.check.only_accounted_for
    return any(each.type.role() == role and each.name not in optional for each in selections)


def _agents(settings: Settings, used: Used, environ: Mapping[str, str]) -> Iterator[Diagnosis]:
    effect = "so unreported actions are not found, and anyone's record can match an action"
    names = sorted({*settings.agents, *(agent for agent, _ in used if agent)})
    if not names:
        advice = f"no agent has one, {effect}; add [agents.NAME.footprint]"
        yield Diagnosis("agents", "footprint", "warning", advice)
    holders: dict[str, str] = {}
    for name in names:
        part, agent = f"agents.{name}", settings.agents.get(name)
        if agent and agent.footprint:
            yield Diagnosis(part, "footprint", "ok", f"is set for {join_words([*agent.footprint])}")
        else:
            advice = f"it has none, {effect}; add [{part}.footprint]"
            yield Diagnosis(part, "footprint", "warning", advice)
        if not agent or not (variable := agent.token_env):
            continue
        if not (token := environ.get(variable, "").strip()):
            advice = f"set {variable}, which `auditor serve` needs"
            yield Diagnosis(part, "token", "problem", advice)
        elif problem := token_problem(token):
            yield Diagnosis(part, "token", "problem", f"{variable} {problem}")
        elif (other := holders.setdefault(token, name)) != name:
            yield Diagnosis(part, "token", "problem", f"{other} has the same; give each its own")
        else:
            yield Diagnosis(part, "token", "ok", f"{variable} is set")


def _database(path: Path) -> tuple[Diagnosis, Used]:
    try:
        used = _read_database(path)
    except UsageError as error:
        return Diagnosis("database", "file", "problem", str(error)), Used()
    message = f"{path} can be written" if path.exists() else f"{path} can be created"
    return Diagnosis("database", "file", "ok", message), used


def _read_database(path: Path) -> Used:
    """Raise `UsageError` if a run could not write the database."""
    folder = path.resolve().parent
    remedy = "fix that, or choose another place with database or --db"
    try:
        TemporaryFile(dir=folder).close()  # The locks and the journal go in this folder too.
    except OSError as error:
        raise UsageError(f"cannot write in {folder} ({error.strerror}); {remedy}") from None
    if not path.exists():
        return Used()
    if path.is_dir() or not os.access(path, os.R_OK | os.W_OK):
        raise UsageError(f"{path} is not a file that can be written; {remedy}")
    if not path.stat().st_size:  # Opening an empty file would create the tables.
        return Used()
    with closing(connect(path, create=False)) as db:
        return Findings(db).agents_and_checks()
