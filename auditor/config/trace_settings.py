"""The tool mappings and the kinds of statement with which traces are read."""

from collections.abc import Sequence
from pathlib import Path

from auditor.config.settings import Settings
from auditor.definition.check import Check
from auditor.definition.schema import AddedPhrases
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
    kinds = [
        StatementKind(check, name, catalogue.types, added.get(name, AddedPhrases()))
        for check in checks
        for added in [settings.added_phrases.get(check.name, {})]
        for name in check.statements
    ]
    return StepMaker(tools, kinds)


def _has_source(check: Check, settings: Settings) -> bool:
    return bool(settings.sources_for(check, check.primary_role))
