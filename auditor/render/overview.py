"""The overview that `auditor summary` prints."""

import sys
from collections.abc import Mapping
from decimal import Decimal

from rich.text import Text

from auditor.model.findings import VERDICTS
from auditor.model.impact import UNKNOWN_CURRENCY, AtRisk
from auditor.model.values import Money, format_value
from auditor.render.console import STYLES, display, labelled, minute, new_table, plain, word
from auditor.render.json_csv import to_json, write_rows
from auditor.reports.overview import Overview
from auditor.store.statistics import AgentFigures

RISK_LABELS = {"overpaid": "Overpaid", "owed": "Owed to customers", "over_limit": "Over a limit"}


def confirmed_share(group: AgentFigures) -> str:
    """It is rounded as a failure rate is, but never up to 100%, which means every claim."""
    if not group.decided:
        return ""
    share = group.confirmed / group.decided
    return "100%" if share == 1 else f"{min(share, 0.999):.1%}".replace(".0%", "%")


def amounts(by_currency: Mapping[str, str]) -> list[str]:
    names = {UNKNOWN_CURRENCY: "(currency unknown)"}
    return [
        format_value(Money(Decimal(total), names.get(code, code)))
        for code, total in by_currency.items()
    ]


def risks(at_risk: AtRisk) -> list[tuple[str, list[str]]]:
    """The label and the amounts of each kind of risk that has any."""
    found = ((label, amounts(getattr(at_risk, risk))) for risk, label in RISK_LABELS.items())
    return [(label, money) for label, money in found if money]


def _write_csv(overview: Overview) -> None:
    """Each verdict has a column, and so has each kind of risk in each currency."""
    counts = ("open", "confirmed", "decided", "new", "flipped")
    money = {
        f"{'at_stake' if risk == 'total' else risk}_{code}": (risk, code)
        for code in overview.at_risk.total
        for risk in ("total", *RISK_LABELS)
    }
    rows = (
        (
            *(getattr(group, name) for name in ("agent", "check", *counts)),
            *(group.verdicts[verdict] for verdict in VERDICTS),
            *(getattr(group.at_risk, risk).get(code, "0") for risk, code in money.values()),
        )
        for group in overview.groups
    )
    write_rows(sys.stdout, ("agent", "check", *counts, *VERDICTS, *money), rows)


def print_overview(overview: Overview, format: str) -> None:
    if format == "json":
        print(to_json(overview))
        return
    if format == "csv":
        _write_csv(overview)
        return
    last = [("Last run", Text(f"{minute(overview.last_run)} UTC"))] if overview.last_run else []
    causes = [("Incomplete", plain(cause, "yellow")) for cause in overview.incomplete]
    warnings = [("Warning", plain(text, "yellow")) for text in overview.warnings[len(causes) :]]
    labelled([*causes, *last, *warnings])
    table = new_table("Agent and check", "Findings", "Confirmed", "At risk", "Last run", fixed=0)
    for group in sorted(overview.groups, key=lambda group: -group.open):
        found = (Text(f"{n:,} {v}", STYLES[v]) for v, n in group.verdicts.items() if n)
        counts = Text(" · ").join(found)
        if group.open:
            counts.append(f"\n{group.open:,} open")
        changes = {"new": group.new, "flipped": group.flipped}
        table.add_row(
            Text.assemble(plain(group.agent, "bold"), "\n", plain(group.check)),
            counts,
            confirmed_share(group),
            Text("\n").join(map(plain, amounts(group.at_stake))),
            "\n".join(f"{n:,} {what}" for what, n in changes.items() if n),
        )
    table.leading = 1
    print()
    display(table if overview.groups else "No findings.")
    if overview.at_risk.total:
        money = [*risks(overview.at_risk), ("Total at risk", amounts(overview.at_risk.total))]
        print()
        labelled((label, plain(" · ".join(figures))) for label, figures in money)
    if overview.flipped:
        table = new_table("Was", "Now", "Flipped in the last run", fixed=2)
        for change in overview.flipped:
            finding = Text.assemble(plain(change.action_id, "bold"), "\n", plain(change.headline))
            table.add_row(word(change.was), word(change.verdict), finding)
        print()
        display(table)
    if any(group.open for group in overview.groups):
        display(Text("\nNext: auditor findings --review open", "dim"))
