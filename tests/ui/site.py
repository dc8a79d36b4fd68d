"""The real `auditor ui`, as a process of its own on loopback, and a reviewer without a browser."""

import html
import os
import re
from contextlib import ExitStack

import httpx
from fastapi.testclient import TestClient

from auditor.config.settings import Settings
from auditor.config.settings_file import SettingsFile
from auditor.host import Host
from auditor.ui.access import Access
from auditor.ui.app import create_app
from tests.forking import fork
from tests.serving import serve, token

TEAM = '[reviewers.Finance]\ntoken_env = "FINANCE"\n[reviewers.Risk]\ntoken_env = "RISK"\n'
TOKENS = {"FINANCE": token("Finance"), "RISK": token("Risk")}


def text_of(response):
    """The words of a page."""
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", response.text)).split())


def listed(response):
    """The ids of the queue's items."""
    return [html.unescape(id) for id in re.findall(r'class="item"[^>]*>([^<]*)', response.text)]


def fields_of(response):
    """The hidden fields of a page."""
    found = re.findall(r'<input type="hidden" name="(\w+)" value="([^"]*)"', response.text)
    return {name: html.unescape(value) for name, value in found}


class Site(ExitStack):
    """`log` has what the server printed after its first two lines, once it has stopped."""

    def __init__(self, folder, *args, environ=TOKENS, now=None):
        super().__init__()
        command = ("ui", *map(str, args))
        self._process, pipe = fork(serve, folder, os.environ | environ, command, None, now)
        self.pid = self._process.pid
        with pipe:
            self._output = os.fdopen(os.dup(pipe.fileno()))
        self.callback(self._stop)
        said = self._output.readline()
        assert said.startswith("Listening"), said + self._output.read()
        self.url = re.search(r"https?://[\d.]+:\d+", said)[0]
        self.link = self._output.readline().split()[-1]

    def _stop(self):
        self._process.terminate()
        with self._output:
            self.log = self._output.read()
        self._process.join()
        assert "Traceback" not in self.log, self.log

    def client(self, name=None):
        """It keeps cookies, follows redirects and names its origin, as a browser does."""
        client = httpx.Client(
            base_url=self.url,
            headers={"Origin": self.url},
            follow_redirects=True,
            trust_env=False,
            verify=False,
            timeout=300,
        )
        self.enter_context(client)
        if name:
            client.post("/sign-in", data={"token": token(name)}).raise_for_status()
        return client


def in_process(harness, clock):
    """A signed-in client of the pages in this process, for a test that moves the clock."""
    harness.settings += TEAM
    harness.write_settings()
    host, settings = Host(clock, TOKENS), Settings.load(SettingsFile.read(harness.config), TOKENS)
    app = create_app(harness.db, settings, host, Access(settings, host, "user"), "127.0.0.1")
    client = TestClient(app, "http://127.0.0.1", headers={"Origin": "http://127.0.0.1"})
    client.post("/sign-in", data={"token": token("Risk")})
    return client


def decide(client, action_id, decision, text="looked into", form=None, **fields):
    """Send a finding's form: the given one, which was loaded earlier, or else a new one."""
    form = form or fields_of(client.get("/finding", params={"id": action_id}))
    return client.post("/review", data=form | {"decision": decision, "text": text} | fields)
