"""Each action's `RulePolicies`, from today's policy and the stored ones that it is pinned to."""

from dataclasses import replace
from datetime import timedelta
from functools import cached_property
from typing import Any

from auditor.config.catalogue import UNCHECKED, Catalogue
from auditor.config.settings import Settings
from auditor.definition.check import Check
from auditor.definition.compiler import compile_check
from auditor.definition.policy import Policy
from auditor.definition.rule_policies import RulePolicies, parse_rule_policies, rule_policies_for
from auditor.definition.statements import is_for_statements, statement_check, without_rules
from auditor.model.claims import SAID, digest
from auditor.model.errors import UsageError
from auditor.model.findings import Action
from auditor.store.runs import Runs


class Policies:
    def __init__(self, settings: Settings, runs: Runs) -> None:
        self._settings, self._runs = settings, runs
        self._cache: dict[tuple[str, str, str | None, str, str | None], RulePolicies] = {}
        self.accounts: dict[int, str] = {}  # by action key, the account that this run moved it to

    def rule_policies(self, action: Action, account: str | None = None) -> RulePolicies:
        claim, account = action.claim, account or self.accounts.get(action.key)
        if claim.stated:
            kind = claim.stated.kind if claim.params else None
            return self._of_statement(claim.agent, claim.check, kind, account)
        return self.rule_policies_of(claim.agent, claim.check, action.pins, claim.source, account)

    def rule_policies_of(
        self,
        agent: str,
        check: str,
        pins: str,
        source: str | None = None,
        account: str | None = None,
    ) -> RulePolicies:
        key = agent, check, source, pins, account
        if key not in self._cache:
            by_hash = parse_rule_policies(pins)
            pinned = {rule: self._stored[hash] for hash in by_hash for rule in by_hash[hash]}
            current = self._settings.policy(agent, self._check(check), source)
            self._cache[key] = self._saved(rule_policies_for(current, pinned, account))
        return self._cache[key]

    def _of_statement(
        self, agent: str, name: str, kind: str | None, account: str | None
    ) -> RulePolicies:
        """A statement is true whoever made the record, so no footprint applies. With no `kind`, its
        subject is not known.
        """
        key = agent, name, kind, SAID, account
        if key not in self._cache:
            catalogue, policy = self._settings.catalogue, Policy(without_rules(name))
            if kind and (check := catalogue.checks.get(name)) and kind in check.statements:
                policy = self._statement_policy(agent, check, kind)
            self._cache[key] = self._saved(rule_policies_for(policy, {}, account))
        return self._cache[key]

    def _statement_policy(self, agent: str, check: Check, kind: str) -> Policy:
        """It reads the same sources as the check's actions do."""
        settings = self._settings
        own = settings.policy(agent, statement_check(check, kind, settings.catalogue.types))
        of_actions = settings.policy(agent, check).sources
        sources = {role: of_actions.get(role, own.sources.get(role)) for role in own.check.roles}
        bound = {role: source for role, source in sources.items() if source}
        return replace(own, sources=bound, footprints={}, others={}, skip=())

    def _saved(self, policies: RulePolicies) -> RulePolicies:
        for group in policies.groups:
            self._runs.save_policy(group.policy.hash, group.policy.document)
            self._stored.setdefault(group.policy.hash, group.policy)
        return policies

    @property
    def account_groups(self) -> set[tuple[str, ...]]:
        """The sources that serve one role together, for the actions that this run has seen."""
        policies = (each.base.policy for each in self._cache.values())
        return {tuple(policy.accounts) for policy in policies if policy.other_accounts}

    @cached_property
    def reach(self) -> timedelta:
        """The furthest reach of any policy, today's or stored."""
        return max(policy.reach for policy in self._every_policy())

    @cached_property
    def duplicate_reach(self) -> timedelta:
        """The furthest that any policy looks for a duplicate."""
        return max(policy.duplicate_reach for policy in self._every_policy())

    def _every_policy(self) -> list[Policy]:
        agents, checks = ("", *self._settings.agents), self._settings.catalogue.checks.values()
        current = (self._settings.policy(agent, check) for agent in agents for check in checks)
        return [*current, *self._stored.values()]

    def using(self, source: str) -> list[str]:
        """The hashes of the stored policies in which this source serves a role."""
        return [hash for hash, policy in self._stored.items() if source in policy.sources.values()]

    def marks(self, source: str) -> frozenset[str]:
        """The fields that footprints in this source use, today or in a stored policy."""
        footprints = [agent.footprint for agent in self._settings.agents.values()]
        stored = [policy.footprints for policy in self._stored.values()]
        return frozenset(field for by in (*footprints, *stored) for field in by.get(source, ()))

    def _check(self, name: str) -> Check:
        """Today's check of this name or, if it has been removed, the last one stored."""
        if name == UNCHECKED.name:
            return UNCHECKED
        stored = (p.check for p in reversed(self._stored.values()) if p.check.name == name)
        stored = (check for check in stored if not is_for_statements(check))
        catalogue = self._settings.catalogue
        return catalogue.checks.get(name) or next(stored, None) or catalogue.check(name)

    @cached_property
    def _stored(self) -> dict[str, Policy]:
        return stored_policies(self._runs, self._settings.catalogue)


def stored_policies(runs: Runs, catalogue: Catalogue) -> dict[str, Policy]:
    checks = {digest(check.document): check for check in catalogue.checks.values()}
    policies = {}
    for hash, document in runs.policies():
        if (version := digest(document["check"])) not in checks:
            checks[version] = compile_stored(document["check"], catalogue, hash)
        document["check"] = checks[version]
        policies[hash] = Policy(**document)
    return policies


def compile_stored(document: dict[str, Any], catalogue: Catalogue, hash: str) -> Check:
    """Compile a stored check with today's record types, or with its own if that fails."""
    origin = f"the stored policy {hash}, of {document['name']}"
    try:
        return compile_check(document, catalogue.types, origin, stored=True)
    except UsageError:
        others = {n: t for n, t in catalogue.types.items() if n not in document.get("types", ())}
        return compile_check(document, others, origin, stored=True)
