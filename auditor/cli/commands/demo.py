import shlex
import tempfile
from pathlib import Path

from auditor.cli import options
from auditor.cli.output import print_many
from auditor.demo import ONE_TRADE, run_demo
from auditor.model.errors import UsageError
from auditor.render.console import display
from auditor.render.escalations import print_escalations
from auditor.render.incidents import print_incidents
from auditor.store.filters import FindingFilter

_INTRODUCTION = (
    "Agents reported what they did, and told customers that it was done. These are audits of their"
    " reports and traces against the systems of record, replayed offline from recordings of fake"
    " vendors.\n"
)
_GUARD = "\nAn agent's rollback failed, so the guard holds its next action for a person.\n"


def demo(
    config: options.Config = None,
    db: options.Db = None,
    format: options.OutputFormat = "table",
) -> None:
    """It uses its own settings, and a new temporary database unless --db names a new file."""
    if db and db.exists():
        raise UsageError(f"{db} exists, and the demo writes only to a new database")
    db = db or Path(tempfile.mkdtemp(prefix="auditor-demo-")) / "demo.db"
    as_table = format == "table"
    if as_table:
        display(_INTRODUCTION)
    with run_demo(db) as session:
        print_many(session.db, FindingFilter(), session.summary, format)
        if as_table:
            print(_GUARD)
            print_incidents(session.incidents.all(), format)
            print()
            print_escalations(session.admissions.escalated(), session.ledger, format)
            print(_next_steps(shlex.quote(str(db))))


def _next_steps(db: str) -> str:
    trade = (ONE_TRADE / "order.txt").read_text(encoding="utf-8").strip()
    return f"""
Try next:
  auditor show chat-2 --db {db}
  auditor show busted-on-day-3 --db {db}
  auditor findings --claim contradicted --db {db}
  auditor check coinbase_agent_trade --replay demo \\
      --order {trade} --quote-size 250"""
