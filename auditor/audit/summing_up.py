"""Closing a run with its summary."""

from auditor.audit.session import Audit
from auditor.store.findings import Scope


def sum_up(audit: Audit, scope: Scope) -> Scope:
    summary = audit.summary
    failures = audit.evidence.coverage.failures
    summary.gaps[:0] = [f"{source} could not be read: {why}." for source, why in failures.items()]
    summary.requests = audit.sources.requests
    # Counted from the last run that finished, so that a killed run cannot swallow the news.
    summary.new_failures = audit.findings.failed_after(audit.runs.last_nightly()[0], scope)
    summary.count(*audit.findings.count(scope))
    audit.runs.finish(summary)
    return scope
