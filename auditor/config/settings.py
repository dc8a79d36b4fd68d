"""Validates the settings, and works out the policy for an agent and a check."""

from collections.abc import Collection, Mapping
from datetime import timedelta
from typing import Annotated, Any, NamedTuple

from pydantic import Field, PositiveInt, ValidationError

from auditor.claims.field_map import FieldMap, parse_fields
from auditor.config.catalogue import Catalogue, catalogue_for
from auditor.config.settings_file import UI_KEYS, SettingsFile
from auditor.config.ui import ReviewerSettings, UiSettings
from auditor.connectors.vendor import SourceOptions, Variable, Vendor
from auditor.definition.check import Check
from auditor.definition.footprint import Footprint
from auditor.definition.policy import Policy, resolve_settings
from auditor.definition.schema import AddedPhrases
from auditor.definition.statements import added_phrases
from auditor.model.claims import NO_AGENT, FieldUse, digest
from auditor.model.errors import UsageError, unknown_name
from auditor.model.validation import Duration, StrictModel, explain
from auditor.rows import listed

Tables = dict[str, dict[str, Any]]


class Agent(StrictModel):
    footprint: Tables = {}  # by source
    checks: Tables = {}
    expect_every: Duration | None = None
    token_env: Variable | None = None
    outcome_grace: Duration | None = None
    max_attempts: PositiveInt | None = None


class Webhook(StrictModel):
    url_env: Variable = "AUDITOR_WEBHOOK_URL"
    heartbeat: bool = False
    timeout: float = Field(default=20, gt=0, allow_inf_nan=False)
    retries: int = Field(default=3, ge=0, le=20)


class Thresholds(StrictModel):
    """The table `[guard]`."""

    outcome_grace: Duration = timedelta()
    max_attempts: PositiveInt | None = None
    attempts_window: Duration = timedelta(hours=1)
    approval_lasts: Duration = timedelta(days=1)
    unsafe_refusals: PositiveInt = 5
    unsafe_window: Duration = timedelta(hours=1)
    outage_targets: PositiveInt = 3
    outage_window: Duration = timedelta(minutes=10)
    circuit_cooldown: Duration = timedelta(minutes=10)


class _File(StrictModel):
    database: str = ""
    retention: Annotated[Duration, Field(ge=timedelta(days=1))] | None = None
    check_files: Any = None
    tools: Any = None
    sources: Tables = {}
    checks: Tables = {}
    agents: dict[str, Agent] = {}
    guard: Thresholds = Thresholds()
    webhook: Webhook | None = None
    reviewers: dict[str, ReviewerSettings] = {}
    ui: UiSettings = UiSettings()


class _CommonKeys(StrictModel):
    """The keys that every `[checks.NAME]` has, besides the check's own settings."""

    skip: list[str] = []
    sources: dict[str, str | list[str]] = {}


def _table_for(check: Check, tables: Tables) -> dict[str, Any]:
    """The check's table, with each unset shared setting taken from the other check's table."""
    shared = {
        name: tables[setting.shared_with][name]
        for name, setting in check.settings.items()
        if setting.shared_with and name in tables.get(setting.shared_with, {})
    }
    return shared | tables.get(check.name, {})


def _footprints_in(agent: Agent, sources: Collection[str]) -> Tables:
    return {source: raw for source, raw in agent.footprint.items() if source in sources}


class Source(NamedTuple):
    vendor: Vendor
    options: SourceOptions


class Settings:
    def __init__(
        self, file: SettingsFile, catalogue: Catalogue, environ: Mapping[str, str], recorded: Tables
    ) -> None:
        """`recorded` has the sources' options from a recording that is being replayed."""
        self.catalogue, self.folder = catalogue, file.path.parent
        self.tool_files, self.config = file.tool_files, file.found
        self.sources: dict[str, Source] = {}
        self.served: dict[str, set[str]] = {}  # the names of each source's record types
        try:
            self._file = _File.model_validate(file.data)
            self.agents, self.guard = self._file.agents, self._file.guard
            self.webhook, self.retention = self._file.webhook, self._file.retention
            self.reviewers, self.ui = self._file.reviewers, self._file.ui
            uses = {name: self._take_fields(name) for name in self._file.checks}
            self.added_phrases = {name: self._take_phrases(name) for name in self._file.checks}
            self.field_map = FieldMap(catalogue.checks, uses)
            for name, table in self._source_tables(environ, recorded).items():
                self.sources[name] = source = self._parse_source(name, table)
                self.served[name] = {type.type_name for type in source.vendor.serves}
            for name, table in self._file.checks.items():
                self._validate_check("checks", name, table)
            for name, agent in self.agents.items():
                self._validate_agent(f"agents.{name}", agent)
        except ValidationError as error:
            raise UsageError(f"{file.path}: {explain(error)}") from None
        except ValueError as error:
            raise UsageError(f"{file.path}: {error}") from None
        checks = {name: digest(check.document) for name, check in catalogue.checks.items()}
        audited_by = {key: value for key, value in file.data.items() if key not in UI_KEYS}
        self.document = {"file": audited_by, "checks": checks}

    @classmethod
    def load(cls, file: SettingsFile, environ: Mapping[str, str]) -> "Settings":
        return cls(file, catalogue_for(file), environ, {})

    def thresholds(self, agent_name: str) -> Thresholds:
        agent = self.agents.get(agent_name) or Agent()
        own = agent.model_dump(include={"outcome_grace", "max_attempts"}, exclude_none=True)
        return self.guard.model_copy(update=own)

    def policy(self, agent_name: str, check: Check, source: str | None = None) -> Policy:
        """`source`, if given, serves every role that it can."""
        agent = self.agents.get(agent_name) or Agent()
        given, skip = self._check_settings(agent, check)
        chosen = self._file.checks.get(check.name, {}).get("sources", {})
        chosen = chosen | agent.checks.get(check.name, {}).get("sources", {})
        sources, unbound, accounts = {}, {}, []
        for role in sorted(check.roles):
            serving = listed(chosen.get(role) or self._default_sources(agent_name, check, role))
            if source in self.sources_for(check, role):
                sources[role] = source
            elif serving:
                sources[role] = serving[0]
            else:
                unbound[role] = self.catalogue.why_unbound(check, role, self.served)
            if len(serving) > 1:
                accounts = serving
        used = [*sources.values(), *accounts]
        footprints = _footprints_in(agent, used)
        others = self._other_agents(agent_name, check, used, footprints)
        return Policy(check, given, tuple(skip), sources, footprints, unbound, others, accounts)

    def _default_sources(self, agent_name: str, check: Check, role: str) -> list[str]:
        """The role's sources if the settings choose none. Only the primary role has several."""
        fitness = {name: self._fitness(name, check, role) for name in self.sources_for(check, role)}
        best = [name for name in fitness if fitness[name] == max(fitness.values())]
        agents = [self.agents[agent_name]] if agent_name in self.agents else []
        if agent_name == NO_AGENT and not agents:  # A manual check could be about any agent.
            agents = list(self.agents.values())
        with_footprint = [name for name in best if any(name in agent.footprint for agent in agents)]
        if with_footprint and role == check.primary_role:
            return with_footprint
        candidates = with_footprint or best
        return candidates if len(candidates) == 1 else []

    def _check_settings(self, agent: Agent, check: Check) -> tuple[dict[str, Any], list[str]]:
        """The check's settings for the agent, and the rules to skip."""
        given = _table_for(check, self._file.checks) | _table_for(check, agent.checks)
        given.pop("sources", None)
        skip = given.pop("skip", [])
        return given, skip

    def _other_agents(
        self, agent_name: str, check: Check, sources: Collection[str], footprints: Tables
    ) -> Tables:
        """Other agents' footprints, and their limits only where those could apply to this agent."""
        others: Tables = {}
        for name, other in sorted(self.agents.items()):
            if name == agent_name or not (theirs := _footprints_in(other, sources)):
                continue
            others[name] = {"footprints": theirs}
            if not all(footprints.get(source) for source in theirs):
                given, skip = self._check_settings(other, check)
                others[name] |= {"given": given, "skip": sorted(skip)}
        return others

    def sources_for(self, check: Check, role: str) -> list[str]:
        needed = {type.type_name for type in check.roles[role]}
        return [name for name, served in self.served.items() if needed & served]

    def _fitness(self, source: str, check: Check, role: str) -> tuple[bool, bool]:
        """A source ranks lower if it is only a fallback, and next if it lacks a needed type."""
        types = (s.type for s in check.selections.values() if s.only_if is None)
        serves_all = all(t.type_name in self.served[source] for t in types if t.role() == role)
        return role not in self.sources[source].vendor.fallback_roles, serves_all

    def _source_tables(self, environ: Mapping[str, str], recorded: Tables) -> Tables:
        """The sources in the file, and vendors that a footprint or a set variable implies."""
        tables = {name: dict(table) for name, table in recorded.items()}
        for name, table in self._file.sources.items():
            tables[name] = tables.get(name, {}) | table
        types = {str(table.get("type", name)) for name, table in tables.items()}
        mentioned = {source for agent in self.agents.values() for source in agent.footprint}
        for type, vendor in self.catalogue.vendors.items():
            if type not in types and (type in mentioned or any(map(environ.get, vendor.variables))):
                tables.setdefault(type, {})
        return tables

    def _parse_source(self, name: str, table: Mapping[str, Any]) -> Source:
        type, vendors = str(table.get("type", name)), self.catalogue.vendors
        if type not in vendors:
            own = "your own database, export or API has the type sql, file or http"
            raise ValueError(f"sources.{name}: {unknown_name('type', type, vendors)}; {own}")
        try:
            vendor = vendors[type]
            options = vendor.options.model_validate({**table, "type": type})
            if vendor.configure:
                vendor = vendor.configure(options, self.catalogue.types)
                self.catalogue.require_times(vendor)
            return Source(vendor, options)
        except ValidationError as error:
            raise ValueError(explain(error, "sources", name)) from None
        except ValueError as error:
            raise ValueError(f"sources.{name}.{error}") from None

    def _take_fields(self, name: str) -> dict[str, FieldUse]:
        """Take `fields` out of the check's table. It shapes claims, and is not part of a policy."""
        check = self.catalogue.checks.get(name)
        if check is None or "fields" in check.settings:
            return {}
        try:
            return parse_fields(self._file.checks[name].pop("fields", {}), check)
        except ValueError as error:
            raise ValueError(f"checks.{name}.{error}") from None

    def _take_phrases(self, name: str) -> dict[str, AddedPhrases]:
        """Take `statements` out of the check's table, as `_take_fields` does."""
        check = self.catalogue.checks.get(name)
        if check is None or "statements" in check.settings:
            return {}
        try:
            return added_phrases(self._file.checks[name].pop("statements", {}), check)
        except ValueError as error:
            raise ValueError(f"checks.{name}.statements{error}") from None

    def _validate_agent(self, place: str, agent: Agent) -> None:
        for name, table in agent.checks.items():
            self._validate_check(f"{place}.checks", name, table)
        for source, raw in agent.footprint.items():
            if source not in self.sources:
                problem = unknown_name("source", source, self.sources)
                raise ValueError(f"{place}.footprint: {problem}")
            try:
                Footprint.parse(raw).verify(self.sources[source].vendor.footprint_fields)
            except ValueError as error:
                raise ValueError(f"{place}.footprint.{source}: {error}") from None

    def _validate_choice(self, check: Check, role: str, sources: list[str]) -> None:
        if role not in check.roles:
            raise ValueError(f"sources: {unknown_name('role', role, check.roles)}")
        for source in sources:
            if source not in (able := self.sources_for(check, role)):
                raise ValueError(f"sources: {unknown_name('source', source, able)}")
        if len(set(sources)) < len(sources):
            raise ValueError(f"sources: {role} has the same source twice")
        if len(sources) > 1 and role != check.primary_role:
            raise ValueError(f"sources: only one source can serve the role {role} of this check")

    def _validate_check(self, place: str, name: str, table: Mapping[str, Any]) -> None:
        if name not in self.catalogue.checks:
            raise ValueError(f"{place}: {unknown_name('check', name, self.catalogue.checks)}")
        check, given = self.catalogue.checks[name], dict(table)
        common = {key: given.pop(key) for key in given.keys() & _CommonKeys.model_fields}
        try:
            choices = _CommonKeys(**common)
            resolve_settings(check.settings, given)
            for rule in set(choices.skip) - check.rules.keys():
                raise ValueError(f"skip: {unknown_name('rule', rule, check.rules)}")
            for role, sources in choices.sources.items():
                self._validate_choice(check, role, listed(sources))
        except ValidationError as error:
            raise ValueError(explain(error, place, name)) from None
        except ValueError as error:
            raise ValueError(f"{place}.{name}: {error}") from None
