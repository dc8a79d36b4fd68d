"""The policies under which stored actions were judged."""

from dataclasses import replace
from datetime import timedelta
from functools import cache
from pathlib import Path

from auditor.config.catalogue import Catalogue, with_plugins_of
from auditor.config.policies import stored_policies
from auditor.config.settings_file import SettingsFile
from auditor.definition.rule_policies import (
    RulePolicies,
    parse_rule_policies,
    pinned_rules,
    rule_groups_of,
)
from auditor.definition.statements import is_for_statements
from auditor.integrity.bundle.history import PastJudgement
from auditor.model.findings import Action
from auditor.model.reading import Stream
from auditor.store.database import Database
from auditor.store.past_actions import PastActions
from auditor.store.runs import Run, Runs


class PastPolicies:
    def __init__(self, db: Database, config: Path | None) -> None:
        """The settings are read only for the connectors that they add, and their record types."""
        self._db, self._catalogue = db, with_plugins_of(SettingsFile.read(config))
        self._stored = stored_policies(Runs(db), Catalogue({}, {}, self._catalogue.types))
        self.parse = cache(self._parse)
        self.used: set[str] = set()  # the hashes of the policies that have been asked for
        policies = self._stored.values()
        self.reach = max((policy.reach for policy in policies), default=timedelta())
        duplicate_reach = max((policy.duplicate_reach for policy in policies), default=timedelta())
        self.rival_reach = 2 * self.reach + duplicate_reach  # claims this close may compete
        streams = (stream for policy in policies for stream in policy.streams.values())
        self.streams = {stream for stream in streams if isinstance(stream, Stream)}

    def restore_unbound(self, run: Run) -> None:
        """A stored policy does not say why a role has no source, as that depends on the run."""
        served = {name: source.serves for name, source in run.sources.items()}
        for hash, policy in self._stored.items():
            roles = policy.check.roles.keys() - policy.sources.keys()
            unbound = {r: self._catalogue.why_unbound(policy.check, r, served) for r in roles}
            if unbound != policy.unbound:
                self._stored[hash] = replace(policy, unbound=unbound)
                self.parse.cache_clear()

    def rule_policies(self, action: Action) -> RulePolicies:
        serialized = PastActions(self._db).terms(action.key)
        return self.parse(serialized or self.likely_for(action.claim.agent, action.claim.check))

    def of_judgement(self, judgement: PastJudgement) -> str:
        """Serialized rule policies: each decided rule's own, and the judgement's for the others."""
        groups = {judgement.policy: [], **parse_rule_policies(judgement.pins)}
        decided = pinned_rules(judgement.pins)
        rules = self._stored[judgement.policy].check.rules
        groups[judgement.policy] += [name for name in rules if name not in decided]
        return " ".join(f"{hash}:{','.join(names)}" for hash, names in groups.items())

    def _parse(self, serialized: str) -> RulePolicies:
        groups = parse_rule_policies(serialized)
        self.used.update(groups)
        return RulePolicies(rule_groups_of(groups, self._stored), outdated=False)

    def likely_for(self, agent: str, check: str) -> str:
        """Serialized rule policies for a claim that `auditor check` matched, but never judged.

        Every rule gets the latest policy that has the claim's check and its agent's footprint.
        """
        agents = Runs(self._db).latest_settings()["file"].get("agents", {})
        footprints = agents.get(agent, {}).get("footprint", {})

        def has_footprint(hash: str) -> bool:
            policy = self._stored[hash]
            sources = footprints.keys() & policy.sources.values()
            return policy.footprints == {source: footprints[source] for source in sources}

        hashes = (h for h, policy in reversed(self._stored.items()) if policy.check.name == check)
        hashes = (h for h in hashes if not is_for_statements(self._stored[h].check))
        hash = max(hashes, key=has_footprint)
        return f"{hash}:{','.join(self._stored[hash].check.rules)}"
