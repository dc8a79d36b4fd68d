"""One action in full: its parts, which the pages share, and their form in the terminal."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from rich.table import Table
from rich.text import Text

from auditor.model.claims import Claim
from auditor.model.findings import RESULTS, Change, Finding
from auditor.render.console import (
    display,
    grid,
    labelled,
    minute,
    new_table,
    paragraphs,
    plain,
    word,
)
from auditor.render.overview import risks
from auditor.reports.action_detail import ActionDetail, Event

T = TypeVar("T")
_CLAIM_WORDS = {
    "confirmed": "the record confirms it",
    "contradicted": "the record contradicts it",
    "unverified": "not verified",
}


class RuleRow(NamedTuple):
    rule: str
    result: str  # a rule's result, or n/a
    conditions: list[tuple[str, str]]  # what is expected, and what was observed


class Remark(NamedTuple):
    at: str
    what: str
    by: str
    user: str
    text: str

    @property
    def author(self) -> str:
        return self.by if self.by == self.user else f"{self.by} ({self.user})"


def print_action_detail(detail: ActionDetail, finding: Finding) -> None:
    title = [word(finding.verdict), Text("  "), plain(finding.action_id, "bold")]
    remarks = ((finding.severity, "dim" if finding.closed else "red"), (review_state(finding), ""))
    display(Text.assemble(*title, *(plain(f"  {text}", style) for text, style in remarks if text)))
    display(plain(finding.headline))
    print()
    if detail.advice:
        labelled(_under("To do", map(plain, detail.advice)))
        print()
    table = new_table("Rule", "Result", "Expected", "Observed", fixed=2)
    for row in rule_rows(finding):
        labels = [plain(row.rule), plain("n/a", "dim") if row.result == "n/a" else word(row.result)]
        for condition in row.conditions:
            table.add_row(*labels, *map(plain, condition))
            labels = [Text(), Text()]
    display(table)
    print()
    lines = [(label, paragraphs(text)) for label, text in particulars(finding, detail)]
    labelled([*lines, *_background(detail)])


def rule_rows(finding: Finding) -> Iterator[RuleRow]:
    """The finding's rules, the broken ones first."""
    for rule in sorted(finding.rules, key=lambda rule: RESULTS.index(rule.result)):
        conditions = rule.conditions()
        # Where the figures do not say why a rule is undecided, its sentence does.
        if rule.result == "unknown" and rule.message != finding.headline:
            conditions = [(expected, "") for expected in rule.expected.split("; ")]
            conditions[0] = (conditions[0][0], rule.message)
        # A rule with nothing to measure is not broken, but must not look like good news.
        not_applicable = rule.result == "held" and not rule.expected
        yield RuleRow(rule.rule, "n/a" if not_applicable else rule.result, conditions)


def review_state(finding: Finding) -> str:
    """Where the finding stands in the queue, or nothing if nobody has decided on it."""
    if finding.unresolved:
        return "confirmed, still open"
    decision = (finding.review or "").replace("_", " ")
    return f"closed: {decision}" if finding.closed else decision


def discussion(detail: ActionDetail) -> list[Remark]:
    """The decisions, assignments and comments, earliest first."""
    remarks = [
        Remark(review.at, review.decision.replace("_", " "), review.by, review.user, review.reason)
        for review in detail.reviews
    ]
    for each in detail.comments:
        if each.kind == "comment":
            remarks.append(Remark(each.at, "comment", each.by, each.user, each.text))
        else:
            what = f"assigned to {each.text or 'nobody'}"
            remarks.append(Remark(each.at, what, each.by, each.user, ""))
    return sorted(remarks, key=lambda remark: remark.at)


def _describe_claim(finding: Finding, claim: Claim) -> str:
    if claim.status is None and claim.is_unreported:
        return "none was made"
    if claim.status is None:
        return "none; the record is judged on its own terms"
    text: str = claim.status
    if claim.rollback:
        text += f", rollback {claim.rollback}"
    if claim.origin == "said":
        text = "told the customer that it was done"
    if claim.origin == "typed":
        text += " (typed in, not the agent's own)"
    return f"{text}; {_CLAIM_WORDS.get(finding.claim, 'no outcome followed')}"


def particulars(finding: Finding, detail: ActionDetail) -> Iterable[tuple[str, str]]:
    """Each line's label, which is empty if it continues the line before, and its text."""
    claim = detail.claim
    money = (f"{label}: {' · '.join(amounts)}" for label, amounts in risks(detail.at_risk))
    yield from _under("At risk", money)
    yield "Action", f"{finding.check_name} by {finding.agent}, {minute(finding.acted_at)} UTC"
    if claim.was_read_at(finding.acted_at):
        yield "", "The conversation has no times, so this is when it was read."
    yield "Claim", _describe_claim(finding, claim)
    if claim.status and claim.params:
        yield "", ", ".join(f"{name} {value}" for name, value in claim.params.items())
    if claim.detail:
        yield "Detail", claim.detail
    yield from _under("Fields", (f"{name}={text}" for name, text in detail.fields.items()))
    checked = f"{minute(finding.checked_at)} UTC"
    if finding.stale:
        yield "Checked", f"{checked}; stale, as a later read could not confirm it"
    elif finding.final or finding.watch_until <= finding.checked_at:
        yield "Checked", f"{checked}; {'final' if finding.final else 'revisited each run'}"
    else:
        yield "Checked", f"{checked}; watched until {minute(finding.watch_until)} UTC"
    for note in finding.notes:
        yield "Note", note
    if finding.assignee:
        yield "Assignee", finding.assignee


def _under(label: str, lines: Iterable[T]) -> list[tuple[str, T]]:
    """Only the first line has the label."""
    return [("" if index else label, line) for index, line in enumerate(lines)]


def _background(detail: ActionDetail) -> Iterable[tuple[str, Text | Table]]:
    related = list(map(_named, detail.related))
    if more := detail.related_count - len(related):
        related.append(Text(f"and {more:,} more"))
    yield from _under("Same event", related)
    if detail.timeline:
        rows = (
            (Text(event.at[:19].replace("T", " ")), plain(event.source, "bold"), _told(event))
            for event in detail.timeline
        )
        yield "Timeline", grid(rows, fixed=2)
    yield from _under("Also cited", (plain(item, "dim") for item in detail.other_evidence))
    links = dict.fromkeys(event.link for event in detail.timeline if event.link)
    yield from _under("Links", (plain(link, "dim") for link in links))
    if len(detail.transitions) > 1:
        yield "History", _history(detail.transitions)
    yield from _under("Review", map(_said, discussion(detail)))


def _said(remark: Remark) -> Text:
    title = f"{remark.what} by {remark.author}, {minute(remark.at)} UTC"
    return paragraphs(f"{title}: {remark.text}" if remark.text else title)


def _named(other: Finding) -> Text:
    state = f" ({review_state(other)})" if other.review else ""
    verdict = plain(other.verdict, "dim") if other.closed else word(other.verdict)
    return Text.assemble(verdict, " ", plain(f"{other.action_id}{state}: {other.headline}"))


def _told(event: Event) -> Text:
    if not event.record or event.record in event.what:
        return plain(event.what)
    return Text.assemble(plain(event.what), "\n", plain(event.record, "dim"))


def _history(transitions: Sequence[Change]) -> Table:
    rows = []
    for index, change in enumerate(transitions):
        reason = f" (reason: {change.reason})" if change.reason and index else ""
        verdict = word(change.verdict or "")
        rows.append((Text(minute(change.at)), verdict, plain(change.headline + reason)))
    return grid(rows, fixed=2)


def print_withdrawn(detail: ActionDetail) -> None:
    display(plain(f"{detail.claim.action_id} is no longer a finding."))
    labelled([("History", _history(detail.transitions))])
