"""The setting `retention`, by which each night prunes what has become too old."""

from contextlib import closing
from datetime import UTC, datetime, time

from auditor.model.errors import BusyError
from auditor.model.time import EPOCH, format_duration, iso
from auditor.run.session import Session
from auditor.store.database import connect


def apply_retention(session: Session) -> None:
    """Call it before judging, so that no run prunes a finding that it has yet to show."""
    settings = session.settings
    if not (settings.retention and session.db.path) or settings.retention > session.now - EPOCH:
        return
    from auditor.integrity.removal.prune import choosing, is_any_due, prune

    # Whole days go at a time, so that further runs on the same day have nothing to do.
    day = (session.now - settings.retention).astimezone(UTC).date()
    before = datetime.combine(day, time(), UTC)
    # The session's own connection has the temporary tables of its workspace.
    with closing(connect(session.db.path, create=False)) as db:
        if not is_any_due(db, before):
            return
        db.start_sealing().sign = session.db.start_sealing().sign
        session.progress("Choosing what to prune")
        with choosing(db, before, settings.config) as chosen:
            if not chosen:
                return
            try:
                reason = f"retention is {format_duration(settings.retention)}"
                prune(db, chosen, reason, "auditor run", session.now)
            except BusyError as error:
                session.summary.notes.append(f"Retention must wait for the next run: {error}.")
                return
    findings = sum(chosen.verdicts.values())
    session.summary.notes.append(f"Findings from before {iso(before)} were pruned: {findings:,}.")
