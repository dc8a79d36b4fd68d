"""One kind of statement of one check, with its patterns ready to use."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property

from auditor.definition.check import Check, RecordTypes
from auditor.definition.phrases import all_compiled, compiled, with_shipped_phrases
from auditor.definition.schema import AddedPhrases, ValuePatterns
from auditor.definition.statements import statement_check
from auditor.model.redaction import id_without_secrets
from auditor.statements.amounts import figure_of
from auditor.statements.requests import signals_in
from auditor.statements.times import clocks_in, zones_in

Values = dict[str, list[str]]  # by parameter, in the order that they were found
SIGNALS = ""  # the key in `Values`, beside the parameters, for what a message asks for
_Pattern = tuple[re.Pattern[str], str | None]  # with the value that it stands for, if fixed


class StatementKind:
    def __init__(self, base: Check, name: str, types: RecordTypes, added: AddedPhrases) -> None:
        """`added` has the phrases that the settings add to the check's own."""
        self.base, self.name = base, name
        self.spec = with_shipped_phrases(base.statements[name])
        self.key = f"{base.name}.{name}"
        self._types, self._added = types, added
        # The check's keywords say nothing about phrases in another language.
        self._keywords = [] if added.phrases else [word.lower() for word in self.spec.keywords]
        self.ways = self.spec.identified_by or [[param] for param in self.spec.subject]

    @cached_property
    def check(self) -> Check:
        return statement_check(self.base, self.name, self._types)

    @cached_property
    def phrases(self) -> list[re.Pattern[str]]:
        return all_compiled([*self.spec.phrases, *self._added.phrases])

    @cached_property
    def vague(self) -> list[re.Pattern[str]]:
        return all_compiled(self.spec.vague)

    @cached_property
    def loose(self) -> list[re.Pattern[str]]:
        return all_compiled(self.spec.loose)

    @cached_property
    def any_phrase(self) -> re.Pattern[str]:
        """One search with it is much faster than one for each of the shipped phrases."""
        own = self.base.statements[self.name]
        # A user's pattern may number its groups, and so cannot be joined to others.
        if self._added.phrases or own.phrases or own.vague or own.loose:
            return re.compile("")
        return compiled("|".join([*self.spec.phrases, *self.spec.vague, *self.spec.loose]))

    @cached_property
    def unless(self) -> list[re.Pattern[str]]:
        return all_compiled([*self.spec.unless, *self._added.unless])

    @cached_property
    def unsure(self) -> list[re.Pattern[str]]:
        return all_compiled(self.spec.unsure)

    @cached_property
    def requests(self) -> list[re.Pattern[str]]:
        return all_compiled(self.spec.requests)

    def may_be_in(self, lowered: str) -> bool:
        for word in self._keywords:
            if word in lowered:
                return True
        return not self._keywords

    def subjects_in(self, text: str) -> Values:
        return _find(self._subject_patterns, text)

    def mentions_in(self, text: str, *, is_dialogue: bool) -> Values:
        """What a later statement may refer to: subjects, times of day, zones and requests."""
        found = self.subjects_in(text)
        if self.spec.time and (times := clocks_in(text) + zones_in(text)):
            found[self.spec.time] = times
        if is_dialogue and (signals := signals_in(text, self.requests)):
            found[SIGNALS] = signals
        return found

    def values_in(self, text: str, *, unsure: bool = False) -> Values:
        found = _find(self._unsure_patterns if unsure else self._value_patterns, text)
        for param, values in found.items():
            if self.check.params[param].type == "decimal":
                found[param] = [_as_number(value) for value in values]
        return found

    @cached_property
    def _subject_patterns(self) -> dict[str, list[_Pattern]]:
        return {param: _compile(patterns) for param, patterns in self.spec.subject.items()}

    @cached_property
    def _value_patterns(self) -> dict[str, list[_Pattern]]:
        return {param: _compile(patterns) for param, patterns in self.spec.values.items()}

    @cached_property
    def _unsure_patterns(self) -> dict[str, list[_Pattern]]:
        return {param: _compile(patterns) for param, patterns in self.spec.unsure_values.items()}


def _as_number(text: str) -> str:
    return str(figure_of(text)) if re.fullmatch(r"\d+([.,]\d+)*", text) else text


def _compile(patterns: ValuePatterns) -> list[_Pattern]:
    result: list[_Pattern] = []
    for each in patterns:
        if isinstance(each, dict):
            result += [(compiled(pattern), value) for value, pattern in each.items()]
        else:
            result.append((compiled(each), None))
    return result


def _find(patterns: Mapping[str, Sequence[_Pattern]], text: str) -> Values:
    """A pattern's values are those of its groups that matched, or else all of its match."""
    found: Values = {}
    for param, options in patterns.items():
        values: dict[str, str] = {}
        for pattern, fixed in options:
            for match in pattern.finditer(text):
                given = [fixed] if fixed else list(filter(None, match.groups())) or [match[0]]
                for value in map(id_without_secrets, given):
                    values.setdefault(value.lower().removeprefix("#"), value)
        if values:
            found[param] = list(values.values())
    return found
