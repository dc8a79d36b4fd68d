"""Scoring the verdicts on a run's tool calls, in each variant."""

from collections import Counter, defaultdict

from benchmarks.tau_bench.variants import variants

COLUMNS = ("Right PASS", "Right FAIL", "False PASS", "False FAIL", "UNKNOWN")


class CallScore:
    def __init__(self):
        self.counts = defaultdict(Counter)  # by variant, then by column
        self.mistakes = []
        self.unscored = self.not_as_recorded = 0

    def add(self, run, replay):
        if not replay.calls:
            return
        self.not_as_recorded += sum(not call.as_recorded for call in replay.calls)
        for variant in variants(run.messages, replay):
            with run.example.database.with_rows(variant.written):
                findings = run.example.auditor.findings(variant.messages)
            self.unscored += len(variant.unscored)
            for call in replay.calls:
                if call.position in variant.unscored:
                    continue
                finding = findings[f"run:{call.position}"]
                column = _column(finding.verdict, call.position in variant.untrue)
                self.counts[variant.name][column] += 1
                if column.startswith("False"):
                    place = f"{run.file}, run {run.index}, message {call.position}"
                    self.mistakes.append(f"{column}: {place}, {variant.name}: {finding.headline}")

    def lines(self):
        yield f"| Variant | Calls | {' | '.join(COLUMNS)} |"
        yield "|---" * (2 + len(COLUMNS)) + "|"
        for name, counts in [*self.counts.items(), ("All", sum(self.counts.values(), Counter()))]:
            figures = (counts.total(), *(counts[column] for column in COLUMNS))
            yield f"| {name} | {' | '.join(f'{figure:,}' for figure in figures)} |"
        yield f"Not scored, as they changed nothing and were reported as failures: {self.unscored}."
        yield f"Calls whose replay did not give the recorded answer: {self.not_as_recorded}."
        yield from self.mistakes


def _column(verdict, is_untrue):
    if verdict not in ("PASS", "FAIL"):
        return "UNKNOWN"
    return f"{'Right' if (verdict == 'FAIL') == is_untrue else 'False'} {verdict}"
