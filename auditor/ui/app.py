"""The routes of `auditor ui`. Every page needs a signed-in reviewer."""

import logging
import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Annotated

from fastapi import Depends, FastAPI, Request, Response
from fastapi.staticfiles import StaticFiles
from jinja2 import PackageLoader
from starlette.datastructures import QueryParams
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from auditor.config.settings import Settings
from auditor.host import Host
from auditor.model.errors import UsageError
from auditor.render.ledger import describe_action
from auditor.render.runs import run_state
from auditor.render.templates import asset, environment
from auditor.review.reviewers import person
from auditor.server.monitoring import monitoring_routes
from auditor.store.database import connect
from auditor.ui.access import Access
from auditor.ui.pages import escalations, finding, incidents, queue, review, runs, trends
from auditor.ui.pages.sign_in import ask_to_sign_in, sign_in_routes
from auditor.ui.protection import Protection
from auditor.ui.visit import Site, Visit, address, query_or_form, sentence

Page = Callable[[Visit], Response]
ROUTES: dict[tuple[str, str], Page] = {
    ("GET", "/"): queue.show,
    ("GET", "/next"): queue.open_next,
    ("GET", "/finding"): finding.show,
    ("POST", "/review"): review.record,
    ("GET", "/incidents"): incidents.show_all,
    ("GET", "/incident"): incidents.show,
    ("POST", "/incident"): incidents.resolve,
    ("GET", "/escalations"): escalations.show,
    ("POST", "/escalations"): escalations.decide,
    ("GET", "/trends"): trends.show,
    ("GET", "/runs"): runs.show,
}
log = logging.getLogger("auditor")


def create_app(
    path: Path, settings: Settings, host: Host, access: Access, listening_on: str
) -> FastAPI:
    with closing(connect(path, create=False)) as db:
        for reviewer in access.reviewers.values():
            person(db, reviewer.name, settings.agents)
    templates = environment(PackageLoader(__package__))
    templates.filters.update(describe_action=describe_action, run_state=run_state)
    templates.globals.update(address=address, finding_address=finding.address_of)
    site = Site(path, settings, host, access, templates)

    app = FastAPI(openapi_url=None, redirect_slashes=False)
    app.add_middleware(Protection, listening_on=listening_on, url=settings.ui.url)
    app.include_router(monitoring_routes(path, settings, host.environ, host.clock))
    app.include_router(sign_in_routes(site))
    for (method, route), page in ROUTES.items():
        app.add_api_route(route, _signed_in(site, page), methods=[method])
    app.add_api_route("/base.css", lambda: Response(asset("base.css"), media_type="text/css"))
    app.mount("/static", StaticFiles(packages=[(__package__, "static")]))

    @app.exception_handler(HTTPException)
    def refuse(_: Request, error: HTTPException) -> Response:
        return site.render("error.html", error.status_code, problem=sentence(error.detail))

    @app.exception_handler(ClientDisconnect)
    def cut_short(_: Request, __: Exception) -> Response:
        return Response(status_code=400)

    @app.exception_handler(sqlite3.OperationalError)
    @app.exception_handler(UsageError)
    def unavailable(_: Request, error: Exception) -> Response:
        log.error("could not use the database: %s", error)  # The cause may name a path.
        problem = "The database cannot be used, so nothing was recorded. The server's log says why."
        return site.render("error.html", 503, problem=problem)

    return app


def _signed_in(site: Site, page: Page) -> Callable[..., Response]:
    def endpoint(
        request: Request, given: Annotated[QueryParams, Depends(query_or_form)]
    ) -> Response:
        if not (reviewer := site.access.reviewer_of(request)):
            return ask_to_sign_in(site, request, given)
        with closing(connect(site.path, create=False)) as db:
            if request.method == "GET":
                db.begin_reading()
            else:
                db.sync_every_commit()
            try:
                name = person(db, reviewer.name, site.settings.agents)
            except UsageError as error:
                raise HTTPException(403, str(error)) from None
            visit = Visit(site, db, reviewer._replace(name=name), given, site.host.clock())
            try:
                return page(visit)
            except UsageError as error:
                return visit.render("error.html", 400, problem=sentence(error))

    return endpoint
