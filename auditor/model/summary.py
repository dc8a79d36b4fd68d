"""The summary that a command prints with its findings."""

from msgspec import Struct

from auditor.model.findings import VERDICTS, Verdict


class Summary(Struct, kw_only=True):
    run_id: int | None = None
    verdicts: dict[Verdict, int] = {}  # the number of the command's findings with each verdict
    open: dict[Verdict, int] = {}  # the number of those findings that are open
    unreviewed: dict[Verdict, int] = {}  # the open ones that nobody has confirmed
    new_failures: int = 0
    stale: int = 0
    reports: int = 0  # rows read from the input
    new_reports: int = 0
    requests: int = 0
    open_incidents: int = 0
    pending_escalations: int = 0
    rejected_rows: int = 0
    rejected: list[str] = []  # file, line and cause of the first rejected rows
    gaps: list[str] = []  # what could not be read, and silent agents
    notes: list[str] = []
    new_fields: dict[str, list[str]] = {}  # by check, the extra fields that no earlier run noted
    complete: bool = True
    head: str | None = None  # of the chain, once the run has ended

    def count(
        self,
        verdicts: dict[Verdict, int],
        unreviewed: dict[Verdict, int],
        stale: int,
        unresolved: dict[Verdict, int],
    ) -> None:
        self.verdicts = {verdict: verdicts.get(verdict, 0) for verdict in VERDICTS}
        self.unreviewed = {verdict: unreviewed.get(verdict, 0) for verdict in ("FAIL", "UNKNOWN")}
        self.open = {v: number + unresolved.get(v, 0) for v, number in self.unreviewed.items()}
        self.stale = stale
        self.complete = not (self.unreviewed["UNKNOWN"] or stale or self.rejected_rows or self.gaps)
