"""The period report as one HTML file, which can load nothing and run only its own filter."""

from base64 import b64encode
from collections import Counter, defaultdict
from collections.abc import Sequence
from hashlib import sha256
from typing import IO

from markupsafe import Markup

from auditor.model.claims import digest
from auditor.model.findings import VERDICTS, Finding, Verdict
from auditor.model.time import TICK
from auditor.render.chart import chart
from auditor.render.templates import asset, environment
from auditor.reports.at_risk import added
from auditor.reports.period import PeriodReport
from auditor.store.statistics import AgentFigures


def write_html(out: IO[bytes], report: PeriodReport) -> None:
    style, script = asset("base.css") + asset("report.css"), asset("filter.js")
    allowed = f"style-src {_hash(style)}; script-src {_hash(script)}"
    first, last = (time.date() for time in report.period)
    last = max([first, min(last, report.made_at.date()), *report.days])
    by_agent = defaultdict(list)
    for group in report.overview.groups:
        by_agent[group.agent].append(group)
    agents = [(_sum(groups, agent), groups) for agent, groups in by_agent.items()]
    anchors = {each.finding.name: _anchor(each.finding) for each in report.details if each.finding}
    template = environment().get_template("report.html")
    stream = template.stream(
        report=report,
        totals=_sum(report.overview.groups, ""),
        agents=sorted(agents, key=lambda pair: -pair[0].open),
        until=report.period.end + TICK,
        chart_of_all=chart(report.days, first, last, VERDICTS),
        chart_without_pass=chart(report.days, first, last, VERDICTS[:-1]),
        link_to=lambda finding: f"#{anchors[finding.name]}" if finding.name in anchors else None,
        style=style,
        script=script,
        policy=Markup(f"default-src 'none'; {allowed}; base-uri 'none'; form-action 'none'"),
    )
    stream.enable_buffering(500)
    out.writelines(part.encode(errors="backslashreplace") for part in stream)


def _anchor(finding: Finding) -> str:
    """It is the same in every report, so that a link outlasts tonight's file."""
    return f"finding-{digest(finding.name)[:12]}"


def _hash(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"


def _sum(groups: Sequence[AgentFigures], agent: str) -> AgentFigures:
    verdicts: Counter[Verdict] = Counter()
    for group in groups:
        verdicts.update(group.verdicts)
    at_risk = added(group.at_risk for group in groups)
    return AgentFigures(
        agent=agent,
        check=groups[0].check if len(groups) == 1 else "",
        verdicts={verdict: verdicts[verdict] for verdict in VERDICTS},
        open=sum(group.open for group in groups),
        confirmed=sum(group.confirmed for group in groups),
        decided=sum(group.decided for group in groups),
        at_stake=at_risk.total,
        at_risk=at_risk,
    )
