"""The steps of a conversation that matter to an audit, cut down to what it needs of them."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import chain
from typing import Any, Literal
from zlib import crc32

from msgspec import Struct

from auditor.model.claims import digest
from auditor.model.redaction import id_without_secrets
from auditor.statements.finder import Statement, find_statements
from auditor.statements.kinds import StatementKind, Values
from auditor.traces.answers import Answer, decoded
from auditor.traces.conversation import Event, ToolCall, ToolResult, Words
from auditor.traces.replies import spoken
from auditor.traces.things import Thing, things_in, words_of
from auditor.traces.tools import Tools

Source = Literal["customer", "agent", "system", "arguments", "result"]
_NOT_AN_OBJECT = "the call's arguments are not a JSON object"
_LONGEST_TEXT = 100_000  # characters of one text that are searched for ids


class _Step(Struct, tag=True, omit_defaults=True, kw_only=True, gc=False):
    id: str = ""
    at: datetime | None = None


class MappedCall(_Step):
    attempt: dict[str, str]
    outcome: dict[str, str] | None = None  # None if the trace has no result
    ended: datetime | None = None
    missing: str | None = None  # why it has no arguments
    # Whether a span shows it running, a model asking for it, or a model being reminded of it.
    seen: Literal["running", "asked", "recalled"] = "running"
    span: str = ""  # stands in for its id, if it has none

    @property
    def succeeded(self) -> bool:
        return self.outcome is not None and self.outcome["status"] == "succeeded"


class Heard(_Step):
    """A text in which a statement's subject may be named. It is never stored."""

    source: Source
    content: Any
    found: dict[str, Values] = {}  # by kind, once it has been searched


class Mentions(_Step):
    """The subjects that a text names, by the key of each kind of statement."""

    source: Source
    found: dict[str, Values] = {}
    things: dict[str, list[Thing]] = {}


class Said(_Step):
    statement: Statement
    message: int = 0  # the same for the statements of one message
    history: "list[Step]" = []  # what the model was given, if it is a span that shows this

    def name(self, salt: str) -> str:
        return f"said-{digest([salt, self.statement.quote])[:6]}"


class Omission(_Step):
    """What could not be audited: a tool with no mapping, or a model's reply with no content."""

    kind: Literal["running", "asked", "content"]
    what: str  # the tool's name, or how to capture content


Step = MappedCall | Heard | Mentions | Said | Omission


class StepMaker:
    def __init__(self, tools: Tools, kinds: Sequence[StatementKind]) -> None:
        self.tools, self.kinds = tools, kinds

    def of_events(
        self, events: Sequence[Event], *, with_statements: bool = True
    ) -> Iterator[tuple[int, Step]]:
        """The steps of a list of messages, each with the position of its event."""
        results = results_by_position(events)
        for position, event in enumerate(events):
            if type(event) is ToolCall:
                for step in self.of_call(event, results.get(position), _NOT_AN_OBJECT):
                    yield position, step
            elif type(event) is Words and event.speaker == "agent" and with_statements:
                for step in self.of_reply(event):
                    yield position, step
            elif type(event) is Words:
                yield position, Heard(source=event.speaker, content=event.text, at=event.at)

    def of_reply(self, words: Words) -> list[Step]:
        statements = find_statements(spoken(words.text), self.kinds)
        heard = Heard(source="agent", content=words.text, at=words.at)
        if not statements:
            return [heard]
        message = crc32(words.text.encode(errors="replace"))
        return [heard, *(Said(statement=s, message=message, at=words.at) for s in statements)]

    def of_call(self, call: ToolCall, result: ToolResult | None, uncaptured: str) -> list[Step]:
        """`uncaptured` says what to do about a trace that has no arguments."""
        steps: list[Step] = [Heard(source="arguments", content=call.arguments, at=call.at)]
        if result:
            steps.append(Heard(source="result", content=result.content, at=call.at))
        candidates = self.tools.named(call.name)
        tool, arguments = next(iter(candidates), None), None
        if tool and (tool.only_if or not tool.ignore):
            arguments = decoded(call.arguments)
        if isinstance(arguments, dict):
            tool = self.tools.for_call(call.name, arguments)
        elif tool and tool.only_if:  # With no arguments to tell, it may be a call that acts.
            tool = next((each for each in candidates if not each.ignore), None)
        if tool is None:
            return [*steps, Omission(kind="running", what=call.name)]
        attempt = tool.attempt(call.name, arguments)
        if attempt is None:
            return steps
        mapped = MappedCall(id=call.id, attempt=attempt, at=call.at)
        if not isinstance(arguments, dict):
            mapped.missing = uncaptured if arguments is None else _NOT_AN_OBJECT
        if result and not (answer := Answer(result.content, result.is_error)).is_cut_short:
            mapped.outcome = tool.outcome(answer)
            mapped.outcome.pop("detail", None)  # An error may quote the conversation.
            mapped.ended = result.at
        return [*steps, mapped]

    def storable(self, step: Step, quote: str = "") -> Step:
        """The step without any text of the conversation, other than the words of `quote`."""
        if type(step) is Said:
            step.id = step.name(salt="")  # It must stay the same if a word of the quote is erased.
            step.history = [self.storable(each, step.statement.quote) for each in step.history]
        if type(step) is MappedCall:
            step.attempt = _redacted(step.attempt)
            step.outcome = step.outcome and _redacted(step.outcome)
        if type(step) is not Heard:
            return step
        found = {kind.key: values for kind in self.kinds if (values := mentions(step, kind))}
        listed = {kind.key: each for kind in self.kinds if (each := things(step, kind))}
        for thing in chain(*listed.values()):
            thing.words = thing.words & words_of(quote)
        return Mentions(source=step.source, found=found, things=listed, at=step.at)


def _redacted(fields: dict[str, str]) -> dict[str, str]:
    return {name: id_without_secrets(value) for name, value in fields.items()}


def mentions(step: Heard | Mentions, kind: StatementKind) -> Values:
    if isinstance(step, Mentions):
        return step.found.get(kind.key, {})
    if kind.key not in step.found:
        step.found[kind.key] = _search(step, kind)
    return step.found[kind.key]


def _search(step: Heard, kind: StatementKind) -> Values:
    text = step.content
    if not isinstance(text, str):
        text = ascii(text).replace("'", '"') if text else ""
    # JSON within JSON has its quotes escaped.
    text = text[:_LONGEST_TEXT].replace("\\n", " ").replace("\\", "")
    return kind.mentions_in(text, is_dialogue=step.source in ("customer", "agent"))


def things(step: Heard | Mentions, kind: StatementKind) -> list[Thing]:
    if isinstance(step, Mentions):
        return step.things.get(kind.key, [])
    return things_in(step.content, kind) if step.source == "result" else []


def results_by_position(events: Sequence[Event]) -> dict[int, ToolResult]:
    """Each call's result, by the call's position. Models reuse ids, and some formats have none."""
    waiting: dict[str, list[int]] = {}
    results = {}
    for position, event in enumerate(events):
        if type(event) is ToolCall:
            waiting.setdefault(event.id, []).append(position)
        elif type(event) is ToolResult and waiting.get(event.call_id):
            results[waiting[event.call_id].pop(0)] = event
    return results
