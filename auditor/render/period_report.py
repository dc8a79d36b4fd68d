"""The period report as one HTML file, which can load nothing and run only its own filter."""

from base64 import b64encode
from collections import Counter, defaultdict
from collections.abc import Sequence
from decimal import Decimal
from hashlib import sha256
from importlib.resources import files
from typing import IO

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from auditor import __version__
from auditor.model.findings import VERDICTS, Verdict
from auditor.model.time import TICK
from auditor.model.values import EXACT, plain_number
from auditor.render.action_detail import particulars
from auditor.render.chart import chart
from auditor.render.console import minute
from auditor.render.escaping import inert
from auditor.render.overview import amounts, confirmed_share
from auditor.reports.period import PeriodReport
from auditor.store.statistics import AgentFigures

_MAX_LENGTH = 2000  # characters shown of one text


def write_html(out: IO[bytes], report: PeriodReport) -> None:
    templates = Environment(
        loader=PackageLoader(__package__, "page"),
        autoescape=True,
        finalize=_displayed,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(n="{:,}".format, minute=minute)
    templates.filters.update(
        confirmed_share=confirmed_share, amounts_at_stake=lambda group: amounts(group.at_stake)
    )
    style, script = (_asset(name) for name in ("report.css", "filter.js"))
    allowed = f"style-src {_hash(style)}; script-src {_hash(script)}"
    first, last = (time.date() for time in report.period)
    last = max([first, min(last, report.made_at.date()), *report.days])
    by_agent = defaultdict(list)
    for group in report.overview.groups:
        by_agent[group.agent].append(group)
    agents = [(_sum(groups, agent), groups) for agent, groups in by_agent.items()]
    stream = templates.get_template("report.html").stream(
        report=report,
        version=__version__,
        verdicts=VERDICTS,
        totals=_sum(report.overview.groups, ""),
        agents=sorted(agents, key=lambda pair: -pair[0].open),
        until=report.period.end + TICK,
        chart_of_all=chart(report.days, first, last, VERDICTS),
        chart_without_pass=chart(report.days, first, last, VERDICTS[:-1]),
        particulars=particulars,
        style=style,
        script=script,
        policy=Markup(f"default-src 'none'; {allowed}; base-uri 'none'; form-action 'none'"),
    )
    stream.enable_buffering(500)
    out.writelines(part.encode(errors="backslashreplace") for part in stream)


def _asset(name: str) -> Markup:
    return Markup((files(__package__) / "page" / name).read_text(encoding="utf-8"))


def _hash(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"


def _displayed(value: object) -> object:
    """Every value passes through here before it is escaped."""
    if isinstance(value, float):
        return round(value, 2)
    if isinstance(value, Markup) or not isinstance(value, str):
        return "" if value is None else value
    if (more := len(value) - _MAX_LENGTH) > 0:
        value = f"{value[:_MAX_LENGTH]}… ({more:,} more characters in the database)"
    return inert(value)


def _sum(groups: Sequence[AgentFigures], agent: str) -> AgentFigures:
    verdicts: Counter[Verdict] = Counter()
    stakes: dict[str, Decimal] = defaultdict(Decimal)
    for group in groups:
        verdicts.update(group.verdicts)
        for code, amount in group.at_stake.items():
            stakes[code] = EXACT.add(stakes[code], Decimal(amount))
    return AgentFigures(
        agent=agent,
        check=groups[0].check if len(groups) == 1 else "",
        verdicts={verdict: verdicts[verdict] for verdict in VERDICTS},
        open=sum(group.open for group in groups),
        confirmed=sum(group.confirmed for group in groups),
        decided=sum(group.decided for group in groups),
        at_stake={code: plain_number(total) for code, total in sorted(stakes.items())},
    )
