"""Signing in with a token, and signing out."""

from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response
from starlette.datastructures import QueryParams

from auditor.ui.visit import Notice, Site, query_or_form, redirect


def sign_in_routes(site: Site) -> APIRouter:
    router = APIRouter()

    @router.api_route("/sign-in", methods=["GET", "POST"])
    def sign_in(
        request: Request, given: Annotated[QueryParams, Depends(query_or_form)]
    ) -> Response:
        then = given.get("then", "/")
        # A reviewer's own token is never taken from an address, which a proxy would log.
        if "token" not in given or (request.method == "GET" and not site.access.link_token):
            return _form(site, then, 200)
        response = redirect(then)
        if site.access.sign_in(given["token"], request, response):
            return response
        what = (
            "the link that this server printed" if site.access.link_token else "a reviewer's token"
        )
        return _form(site, then, 401, Notice([f"That is not {what}."], is_warning=True))

    @router.post("/sign-out")
    def sign_out(request: Request) -> Response:
        response = redirect("/sign-in")
        site.access.sign_out(request, response)
        return response

    return router


def ask_to_sign_in(site: Site, request: Request, given: QueryParams) -> Response:
    if request.method == "POST":
        notice = Notice.not_recorded(
            "you are not signed in", given.get("text") or given.get("reason")
        )
        return _form(site, given.get("back", "/"), 401, notice)
    return _form(site, f"{request.url.path}?{request.url.query}".rstrip("?"), 401)


def _form(site: Site, then: str, status: int, notice: Notice | None = None) -> Response:
    return site.render(
        "sign_in.html",
        status,
        then=then,
        notice=notice,
        has_link=bool(site.access.link_token),
        has_tokens=bool(site.settings.reviewers),
    )
