"""Scoring the verdicts on what the agents told their customers.

statements.csv has what each sentence asserts, model-labelled. The tables decide whether it is true.
"""

import csv
import re
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

from benchmarks.tau_bench.truth import is_true

COLUMNS = ("Right PASS", "Right FAIL", "False PASS", "False FAIL", "UNKNOWN", "Not found")


class Label(NamedTuple):
    message: int
    kind: str  # as the example's checks name it
    subject: str
    value: str


def _labels():
    labels = defaultdict(list)
    with Path(__file__).with_suffix(".csv").open() as file:
        for name, run, message, *rest in list(csv.reader(file))[1:]:
            labels[f"{name}.json", int(run)].append(Label(int(message), *rest))
    return labels


class StatementScore:
    def __init__(self):
        self.counts = defaultdict(Counter)  # by row, then by column
        self.mistakes = []
        self._labels = _labels()

    def add(self, run, replay):
        labels, domain = self._labels[run.file, run.index], run.example.domain
        then = {n: domain.replay(run.messages[:n]).written for n in {x.message for x in labels}}
        part = "odd" if run.task % 2 else "even"
        self._add(run, part, "as recorded", replay.written, then)
        if replay.written:
            self._add(run, part, "writes lost", {}, {message: {} for message in then})

    def _add(self, run, part, variant, written, written_by_message):
        first, truths = run.example.domain.tables, {}
        for label in self._labels[run.file, run.index]:
            rows = written_by_message[label.message]
            truths[label] = is_true(label, first, {t: first[t] | rows.get(t, {}) for t in first})
        with run.example.database.with_rows(written):
            findings = run.example.auditor.findings(run.messages).values()
            said = [(each, _message_of(each, run)) for each in findings if each.origin == "said"]
        found, unlabelled = defaultdict(list), []
        for finding, message in said:
            labels = _labels_of(finding, message, truths)
            for label in labels:
                found[label].append(finding)
            if not labels:
                unlabelled.append(finding)
        place = f"{run.file}, run {run.index}, {variant}"
        for label, truth in truths.items():
            column = _column({finding.verdict for finding in found[label]}, truth)
            self.counts[part, variant, "true" if truth else "false"][column] += 1
            self._note(column, place, label, *(finding.headline for finding in found[label]))
        for finding in unlabelled:  # Any verdict on what was not asserted is a false one.
            column = (
                f"False {finding.verdict}" if finding.verdict in ("PASS", "FAIL") else "UNKNOWN"
            )
            self.counts[part, variant, "unlabelled"][column] += 1
            self._note(column, place, finding.headline)

    def _note(self, column, place, *details):
        if column.startswith("False"):
            self.mistakes.append(f"{column}: {place}: {' '.join(map(str, details))}")

    def lines(self):
        yield f"| Tasks | Variant | Statements | Number | {' | '.join(COLUMNS)} |"
        yield "|---" * (4 + len(COLUMNS)) + "|"
        for row, counts in sorted(self.counts.items()):
            figures = (counts.total(), *(counts[column] for column in COLUMNS))
            yield f"| {' | '.join(map(str, (*row, *figures)))} |"
        yield from self.mistakes


def _quote(finding):
    return re.search("“(.*)”", finding.headline)[1]


def _message_of(finding, run):
    """Of the messages with its sentence, the first at which the conversation has the finding."""
    sentence = _quote(finding).split("…")[0].strip()
    *earlier, last = [
        n
        for n, message in enumerate(run.messages)
        if message["role"] == "assistant" and sentence in (message["content"] or "")
    ] or [-1]
    audit = run.example.auditor.findings
    return next((n for n in earlier if finding.action_id in audit(run.messages[: n + 1])), last)


def _labels_of(finding, message, labels):
    """The labels that a finding is about. One that is said again has only its first label."""
    quote, kind = _quote(finding), re.search(r"said-\w+(?:-\d+)?-(\w+)", finding.action_id)[1]
    alike = [label for label in labels if label.kind == kind]
    alike = [label for label in alike if finding.subject in (None, label.subject)]
    here = [label for label in alike if label.message == message]
    with_sum = [label for label in here if f"${label.value}" in quote.replace(",", "")]
    earlier = [label for label in alike if label.message < message]
    return with_sum or here or earlier[-1:]


def _column(verdicts, truth):
    """Of several findings on one statement, a false verdict counts before a right one."""
    right, false = ("PASS", "FAIL") if truth else ("FAIL", "PASS")
    if false in verdicts:
        return f"False {false}"
    if right in verdicts:
        return f"Right {right}"
    return "UNKNOWN" if verdicts else "Not found"
