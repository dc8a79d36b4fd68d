"""The templates in `page/`, with the filters and functions that every HTML page shares."""

from importlib.resources import files
from typing import Any

from jinja2 import BaseLoader, ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from auditor import __version__
from auditor.model.findings import VERDICTS
from auditor.render.action_detail import discussion, particulars, review_state, rule_rows
from auditor.render.console import minute
from auditor.render.escaping import inert, lines_of
from auditor.render.overview import amounts, confirmed_share, risks
from auditor.render.trends import NO_VALUE, comparison, percent, period_figures, values_period

_MAX_LENGTH = 2000  # characters shown of one text


def environment(*loaders: BaseLoader) -> Environment:
    """Further loaders add pages, which can import the macros of `page/`."""
    templates = Environment(
        loader=ChoiceLoader([*loaders, PackageLoader(__package__, "page")]),
        autoescape=True,
        finalize=_displayed,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    filters: tuple[Any, ...] = (
        *(minute, lines, amounts, risks, confirmed_share),
        *(percent, comparison, period_figures, values_period),
        *(review_state, rule_rows, discussion),
    )
    templates.filters.update({each.__name__: each for each in filters}, n="{:,}".format)
    templates.globals.update(
        version=__version__, verdicts=VERDICTS, particulars=particulars, no_value=NO_VALUE
    )
    return templates


def asset(name: str) -> Markup:
    """A style sheet or a script of `page/`."""
    return Markup((files(__package__) / "page" / name).read_text(encoding="utf-8"))


def lines(text: str) -> Markup:
    """A text that may have several lines, such as a reason."""
    return Markup("<br>").join(map(inert, lines_of(_shortened(text))))


def _displayed(value: object) -> object:
    """Every value passes through here before it is escaped."""
    if isinstance(value, float):
        return round(value, 2)
    if isinstance(value, Markup) or not isinstance(value, str):
        return "" if value is None else value
    return inert(_shortened(value))


def _shortened(text: str) -> str:
    if (more := len(text) - _MAX_LENGTH) > 0:
        return f"{text[:_MAX_LENGTH]}… ({more:,} more characters in the database)"
    return text
