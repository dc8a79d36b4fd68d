"""The outcome of a test or a rule, and how several outcomes combine."""

from collections.abc import Callable, Sequence
from typing import ParamSpec

from msgspec import Struct
from msgspec.structs import replace

from auditor.engine.compare import Criterion
from auditor.model.errors import BUGS
from auditor.model.findings import RESULTS, Result
from auditor.model.values import Unknown, are_close, members, unknown_from_bug

Cited = tuple[str, ...]  # the records that an outcome rests on
P = ParamSpec("P")
_RANK = {result: rank for rank, result in enumerate(RESULTS)}


class Outcome(Struct, frozen=True, gc=False):
    result: Result
    message: str
    expected: str = ""  # empty if nothing was measured
    observed: str = ""
    evidence: Cited = ()
    read_failed: bool = False
    unsaid: bool = False  # it is undecided only because the claim leaves out a value
    ongoing: bool = False  # it holds so far, in a period that has not ended


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:] + ("" if text.endswith(".") else ".")


def undecided(gap: Unknown, expected: str = "") -> Outcome:
    if gap.cause == "lag":
        return Outcome("waiting", sentence(gap.reason), expected, "not yet known")
    observed = "not read" if gap.cause in ("failed", "unbound") else "unknown"
    read_failed, unsaid = gap.cause == "failed", gap.cause == "unsaid"
    return Outcome("unknown", sentence(gap.reason), expected, observed, (), read_failed, unsaid)


def unknown_on_bug(decide: Callable[P, Outcome]) -> Callable[P, Outcome]:
    """A bug in deciding one rule leaves that rule unknown, and does not stop the run."""

    def guarded(*args: P.args, **kwargs: P.kwargs) -> Outcome:
        try:
            return decide(*args, **kwargs)
        except BUGS as error:
            return undecided(unknown_from_bug(error))

    return guarded


def measure(subject: str, label: str, value: object, criterion: Criterion, cited: Cited) -> Outcome:
    """Compare a value. `subject` starts the message, as in "The order's amount is"."""
    answer, phrase = criterion.test(value), criterion.phrase(value)
    observed = criterion.format(value)
    if isinstance(answer, Unknown):
        return replace(undecided(answer, f"{label} {phrase}"), observed=observed, evidence=cited)
    if answer:
        return Outcome("held", f"{subject} {observed}.", f"{label} {phrase}", observed, cited)
    is_close = any(are_close(a, b) for a in members(value) for b in members(criterion.operand))
    if is_close or phrase.endswith(observed):  # rounding could hide the difference
        phrase, observed = criterion.phrase(value, exact=True), criterion.format(value, exact=True)
    contrast = "" if criterion.comparison == "not" else f", expected {phrase}"
    message = f"{subject} {observed}{contrast}."
    return Outcome("broken", message, f"{label} {phrase}", observed, cited)


def worst(outcomes: Sequence[Outcome]) -> Outcome:
    """The first outcome with the worst result, showing the figures of all that share it.

    Of several tests that expect the same thing, the one that tells most stands for them all.
    """
    if len(outcomes) == 1:
        return outcomes[0]
    chosen, read_failed = outcomes[0], False
    for outcome in outcomes:
        if outcome.result != chosen.result and _RANK[outcome.result] < _RANK[chosen.result]:
            chosen = outcome
    figures: dict[str, Outcome] = {}  # by what was expected
    cited: list[str] = []
    for outcome in outcomes:
        if outcome.result == chosen.result and outcome.expected:
            rival = figures.setdefault(outcome.expected, outcome)
            if rival is not outcome and _tells_more(outcome, rival):
                figures[outcome.expected] = outcome
        cited += outcome.evidence
        read_failed = read_failed or outcome.read_failed
    if figures and (chosen.expected or chosen.result == "held"):  # The message has the figure.
        chosen = next(iter(figures.values()))
    return Outcome(
        chosen.result,
        chosen.message,
        "; ".join(figures),
        "; ".join([each.observed for each in figures.values()]) if figures else chosen.observed,
        tuple(dict.fromkeys(cited)),
        read_failed,
        _only_unsaid(chosen, outcomes),
        chosen.ongoing,
    )


def _tells_more(one: Outcome, other: Outcome) -> bool:
    """A record tells more than a claim, and "none so far" more than "none" in a shorter period."""
    return (len(one.evidence), one.ongoing) > (len(other.evidence), other.ongoing)


def best(outcomes: Sequence[Outcome]) -> Outcome:
    """Of alternatives, the first that holds, or else the first that still may."""
    if len(outcomes) == 1:
        return outcomes[0]
    chosen = max(outcomes, key=lambda outcome: _RANK[outcome.result])
    return replace(chosen, unsaid=_only_unsaid(chosen, outcomes))


def _only_unsaid(chosen: Outcome, outcomes: Sequence[Outcome]) -> bool:
    return chosen.unsaid and all(o.unsaid for o in outcomes if o.result in ("unknown", "waiting"))
