"""The tool mappings and the kinds of statement with which traces are read."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from auditor.config.settings import Settings
from auditor.definition.check import Check
from auditor.definition.schema import AddedPhrases
from auditor.model.errors import UsageError, unknown_name
from auditor.statements.kinds import StatementKind
from auditor.traces.steps import StepMaker
from auditor.traces.tools import Tools


def step_maker(settings: Settings, tool_files: Sequence[Path]) -> StepMaker:
    """Statements are those of the checks that the mappings name, the user's own first.

    The shipped mappings are there whatever the agent does, so their checks need a source too.
    """
    catalogue = settings.catalogue
    tools = Tools([*settings.tool_files, *tool_files], catalogue.checks)
    own, shipped = (
        [catalogue.checks[tool.check] for each in mappings.values() for tool in each if tool.check]
        for mappings in (tools.own, tools.shipped)
    )
    checks = dict.fromkeys([*own, *(check for check in shipped if _has_source(check, settings))])
    checks |= dict.fromkeys(_following(checks, catalogue.checks))
    kinds = [
        StatementKind(check, name, catalogue.types, added.get(name, AddedPhrases()))
        for check in checks
        for added in [settings.added_phrases.get(check.name, {})]
        for name in check.statements
    ]
    return StepMaker(tools, kinds)


def _following(mapped: Collection[Check], checks: Mapping[str, Check]) -> list[Check]:
    """The checks with a statement that is about the calls of a mapped one."""
    following = []
    for check in checks.values():
        for statement, spec in check.statements.items():
            for name in spec.calls_of:
                if name not in checks:
                    cause = unknown_name("check", name, checks)
                    raise UsageError(f"{check.name}: statements.{statement}: calls_of: {cause}")
                if checks[name] in mapped:
                    following.append(check)
    return following


def _has_source(check: Check, settings: Settings) -> bool:
    return bool(settings.sources_for(check, check.primary_role))
