"""Posting to a Slack-compatible webhook. Its URL is a secret, so no error repeats it."""

import logging
import re
from collections.abc import Mapping
from urllib.parse import urlsplit

import httpx
from httpx_retries import Retry, retry_request

from auditor.client.urls import safe_url
from auditor.config.settings import Webhook
from auditor.connectors.transport.client import LimitedClient
from auditor.connectors.transport.stack import MAX_RETRY_WAIT
from auditor.model.errors import ReadError


class DeliveryError(Exception):
    """A message could not be delivered. The text gives the cause."""


def post(webhook: Webhook, environ: Mapping[str, str], payload: Mapping[str, object]) -> None:
    url = _url(webhook.url_env, environ)
    for library in ("httpcore", "httpx", "httpx_retries"):  # they log URLs
        logging.getLogger(library).setLevel(logging.WARNING)
    retry = Retry(
        total=webhook.retries,
        allowed_methods=("POST",),  # a message twice is better than none
        status_forcelist=(429, 500, 502, 503, 504),
        retry_on_exceptions=(httpx.TransportError,),
        backoff_factor=0.5,
        max_backoff_wait=MAX_RETRY_WAIT,
        total_timeout=MAX_RETRY_WAIT,
    )
    try:
        with LimitedClient(url, webhook.timeout) as client:
            reply = retry_request(client, "POST", url, retry=retry, json=payload)
    except ReadError as error:
        raise DeliveryError(str(error)) from None
    except httpx.TimeoutException:
        raise DeliveryError("it did not answer in time") from None
    except (httpx.HTTPError, httpx.InvalidURL, ImportError, OSError, ValueError) as error:
        # The last four come of a bad proxy or certificate bundle in the environment.
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            raise DeliveryError("its TLS certificate could not be verified") from None
        raise DeliveryError("it could not be reached") from None
    if not reply.is_success:
        cause = f"it answered {reply.status_code}"
        # Slack names the cause in one word. Any other reply may quote the URL.
        word = reply.text.strip()
        if re.fullmatch(r"[a-z]+(_[a-z]+){1,5}", word) and word not in url:
            cause += f" {word}"
        if reply.status_code not in retry.status_forcelist:
            cause += f"; check {webhook.url_env}"
        raise DeliveryError(cause)


def _url(variable: str, environ: Mapping[str, str]) -> str:
    if not (given := environ.get(variable, "").strip()):
        raise DeliveryError(f"{variable} is not set")
    try:
        parts = urlsplit(url := str(httpx.URL(given)))
        safe_url(f"{parts.scheme}://{parts.netloc}")
    except (ValueError, httpx.InvalidURL):
        raise DeliveryError(f"{variable} must hold an https URL, with no user name") from None
    return url
