"""What a page is given: the site's fixed parts, and one signed-in reviewer's request."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

from fastapi import HTTPException, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment
from starlette.datastructures import QueryParams

from auditor.config.settings import Settings
from auditor.host import Host
from auditor.review.reviewers import Reviewer
from auditor.store.admissions import Admissions
from auditor.store.database import Database
from auditor.store.incidents import Incidents
from auditor.ui.access import Access

PAGE_SIZE = 50
_MAX_FORM_BYTES = 200_000
_LOCAL_PATH = re.compile(r"/(?![/\\])[!-~]*")


class Notice(NamedTuple):
    lines: Sequence[str]
    is_warning: bool = False

    @classmethod
    def not_recorded(cls, why: object, text: str | None = None) -> "Notice":
        """It repeats the text that was typed, for a page that cannot give its form back."""
        typed = [f"You wrote: {text}"] if text else []
        return cls([f"Nothing was recorded. {sentence(why)}", *typed], is_warning=True)


class Paging(NamedTuple):
    number: int  # from 1
    total: int  # of the rows on all pages

    @property
    def offset(self) -> int:
        return (self.number - 1) * PAGE_SIZE

    @property
    def last(self) -> int:
        return max(1, -(-self.total // PAGE_SIZE))


@dataclass(frozen=True)
class Site:
    path: Path
    settings: Settings
    host: Host
    access: Access
    templates: Environment
    # What each reviewer's last form did, until the page that follows it has said so.
    notices: dict[Reviewer, Notice] = field(default_factory=dict)

    def render(self, template: str, status: int = 200, **values: Any) -> Response:
        text = self.templates.get_template(template).render(
            {"visit": None, "notice": None} | values
        )
        return HTMLResponse(text.encode(errors="backslashreplace"), status)


@dataclass(frozen=True)
class Visit:
    site: Site
    db: Database
    reviewer: Reviewer
    given: QueryParams  # the query, or the form that was sent
    now: datetime

    def text(self, name: str) -> str:
        """What was typed, without any token that was pasted in."""
        text = self.given.get(name, "").replace("\r\n", "\n").strip()
        return self.site.access.without_tokens(text)

    def number(self, name: str, default: int = 0) -> int:
        return whole_number(self.given.get(name) or str(default))

    def paging(self, total: int) -> Paging:
        """A page past the end, as after its rows were closed, gives the last page."""
        return Paging(min(max(1, self.number("page")), Paging(1, total).last), total)

    def with_query(self, **changes: object) -> str:
        """This page's address with other values, and at its first page unless that is given."""
        kept = [(k, v) for k, v in self.given.multi_items() if v and k not in (*changes, "page")]
        return "?" + urlencode([*kept, *((k, v) for k, v in changes.items() if v)])

    def render(self, template: str, status: int = 200, **values: Any) -> Response:
        values.setdefault("notice", self.site.notices.pop(self.reviewer, None))
        waiting = {
            "Incidents": Incidents(self.db).count_open(),
            "Escalations": Admissions(self.db).count_pending(),
        }
        return self.site.render(template, status, visit=self, waiting=waiting, **values)

    def tell(self, notice: Notice) -> None:
        self.site.notices[self.reviewer] = notice

    def redirect(self, path: str, notice: Notice | None = None) -> Response:
        if notice:
            self.tell(notice)
        return redirect(path)

    @property
    def way_back(self) -> str:
        """The page that sent the form."""
        return _local(self.given.get("back", ""))

    @property
    def signature(self) -> str:
        """Who decided, for the tables that have one column for it."""
        return f"{self.reviewer.name} ({self.reviewer.user})"


def address(path: str, **query: object) -> str:
    given = {name: value for name, value in query.items() if value not in (None, "")}
    return f"{path}?{urlencode(given, quote_via=quote)}" if given else path


def redirect(path: str) -> Response:
    return RedirectResponse(_local(path), 303)


def _local(path: str) -> str:
    """A path may come from a form, so it is followed only if it stays on this server."""
    return path if _LOCAL_PATH.fullmatch(path) else "/"


def whole_number(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,15}", text):
        raise HTTPException(400, f"{text!r} is not a whole number.")
    return int(text)


def sentence(message: object) -> str:
    """An error's message, which is worded to follow the command's name, on its own."""
    text = str(message).replace("`", "").rstrip(".")
    return f"{text[:1].upper()}{text[1:]}."


async def query_or_form(request: Request) -> QueryParams:
    if request.method != "POST":
        return request.query_params
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > _MAX_FORM_BYTES:
            raise HTTPException(413, "The text is too long. Go back, and shorten it.")
    return QueryParams(body.decode(errors="replace"))
