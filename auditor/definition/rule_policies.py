"""Which policy decides each of an action's rules.

A rule stays with the policy that first decided it, so that a new limit does not rewrite the
past. Undecided rules take today's settings.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from auditor.definition.check import Ref, Rule, Selection, params_in
from auditor.definition.policy import Policy


@dataclass(frozen=True, eq=False)
class RuleGroup:
    """Some of an action's rules under one policy, with the selections that they need."""

    policy: Policy
    rules: tuple[Rule, ...]
    selections: tuple[Selection, ...]


@dataclass(frozen=True, eq=False)
class RulePolicies:
    groups: tuple[RuleGroup, ...]  # the first finds the action's own records for all of them
    outdated: bool  # whether `rejudge` would apply something newer

    @cached_property
    def base(self) -> RuleGroup:
        return self.groups[0]

    @cached_property
    def levels(self) -> int:
        selections = [selection for group in self.groups for selection in group.selections]
        if self.base.policy.others:  # a record's owner may apply rules that this agent skips
            selections += self.base.policy.check.selections.values()
        return 1 + max((selection.level for selection in selections), default=0)

    @cached_property
    def constraints(self) -> "RulePolicies":
        """The same policies, with only the limits and preconditions."""
        rules = {g.policy: [rule for rule in g.rules if rule.is_constraint] for g in self.groups}
        return RulePolicies(_rule_groups(rules), self.outdated)

    @cached_property
    def of_others(self) -> dict[str, "RulePolicies"]:
        """The limits and preconditions of each other agent that may own the action's record."""
        policy = self.base.policy
        rules = [rule for rule in policy.check.rules.values() if rule.is_constraint]
        return {
            agent: RulePolicies(_rule_groups({other: rules}), self.outdated)
            for agent, other in policy.other_agents.items()
        }

    @cached_property
    def steps(self) -> list[tuple[RuleGroup, Selection]]:
        """Every selection with the group that answers it, each after those that it needs."""
        return [(group, selection) for group in self.groups for selection in group.selections]

    @cached_property
    def at_level(self) -> dict[tuple[int, bool], list[tuple[RuleGroup, Selection]]]:
        """The steps by their level, and by whether their selection is `own`."""
        steps = defaultdict(list)
        for group, selection in self.steps:
            steps[selection.level, selection.mode == "own"].append((group, selection))
        return steps

    @cached_property
    def serialized(self) -> str:
        return format_rule_policies({g.policy.hash: [r.name for r in g.rules] for g in self.groups})


@lru_cache(256)
def first_level(rule_policies: RulePolicies, given: tuple[str, ...]) -> int:
    """The lowest level with a selection that may apply to a claim that gives these parameters."""
    ids = rule_policies.base.policy.check.id_params

    def may_apply(selection: Selection) -> bool:
        flag = selection.only_if
        if isinstance(flag, Ref) and flag.name == "claim" and flag.field in ids:
            return flag.field in given and set(params_in(selection.unless)).isdisjoint(given_ids)
        return True

    given_ids = set(given).intersection(ids)
    return min((each.level for _, each in rule_policies.steps if may_apply(each)), default=0)


def format_rule_policies(rule_names: Mapping[str, list[str]]) -> str:
    """The stored form of the rules under each policy's hash: `hash:rule,rule hash:rule`."""
    return " ".join(f"{hash}:{','.join(names)}" for hash, names in rule_names.items())


def parse_rule_policies(stored: str) -> dict[str, list[str]]:
    groups = (group.split(":", 1) for group in stored.split())
    return {hash: list(filter(None, rules.split(","))) for hash, rules in groups}


@lru_cache(256)
def pinned_rules(pins: str) -> frozenset[str]:
    return frozenset().union(*parse_rule_policies(pins).values())


def rule_policies_for(
    current: Policy, pinned: Mapping[str, Policy], account: str | None = None
) -> RulePolicies:
    """`pinned` gives the policy of each decided rule, the oldest decision first.

    An `account` moves the action to another of its agent's accounts, under the same settings.
    """
    pinned = {rule: policy.in_account(account) for rule, policy in pinned.items()}
    oldest = next(iter(pinned.values()), current.in_account(account))
    current = current.in_account(oldest.account or account)
    check = oldest.check
    # The action stays with its check and sources; only roles that had none take a new one.
    sources = {**current.sources, **oldest.sources}
    given = {name: value for name, value in current.given.items() if name in check.settings}
    today = replace(current, check=check, given=given, sources=sources)
    base = replace(oldest, sources=sources, unbound=current.unbound)
    if today.account and not oldest.account:  # without its footprints, any record would match
        base = replace(
            base, footprints=today.footprints, others=today.others, accounts=today.accounts
        )
    policies = {policy.hash: policy for policy in (today, *pinned.values(), base)}
    groups: dict[str, list[str]] = {base.hash: []}
    for name in check.rules:
        groups.setdefault(pinned.get(name, today).hash, []).append(name)
    outdated = any(policy.hash != current.hash for policy in pinned.values())
    return RulePolicies(rule_groups_of(groups, policies), outdated)


def rule_groups_of(
    rule_names: Mapping[str, list[str]], policies: Mapping[str, Policy]
) -> tuple[RuleGroup, ...]:
    """`rule_names` has the rules under each policy's hash, with the base policy first."""
    rules = policies[next(iter(rule_names))].check.rules
    return _rule_groups({policies[h]: [rules[n] for n in names] for h, names in rule_names.items()})


def _rule_groups(rules: Mapping[Policy, list[Rule]]) -> tuple[RuleGroup, ...]:
    base = next(iter(rules))
    check = base.check
    needs = {
        policy: {name for rule in group if rule.name not in policy.skip for name in rule.needs}
        for policy, group in rules.items()
    }
    # Own records are matched even if their rules are skipped, or the sweep would report them.
    # An incidental one is left out if only skipped rules need it.
    wanted = check.only_accounted_for.union(*needs.values())
    own = [s for s in check.selections.values() if s.mode == "own"]
    shared = {n for s in own if not s.incidental or s.name in wanted for n in (s.name, *s.needs)}
    groups = []
    for policy, group in rules.items():
        names = needs[policy] | shared if policy is base else needs[policy] - shared
        selections = tuple(s for s in check.selections.values() if s.name in names)
        groups.append(RuleGroup(policy, tuple(group), selections))
    return tuple(groups)
