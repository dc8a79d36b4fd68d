"""The real `auditor serve`, as a process of its own on loopback."""

import json
import os
import re
import resource
import sys
from datetime import UTC, datetime

import httpx

from auditor.cli.app import app, main
from auditor.host import Host
from tests.forking import fork
from tests.support import AGENT


def token(agent):
    return f"the-secret-token-of-{agent}"


def serve(errors, folder, environ, args, most_files=None, now=None):
    """Run a server's command on a free port. All that it prints goes to `errors`."""
    if most_files:
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    sys.stdout = os.fdopen(os.dup(errors.fileno()), "w")
    os.dup2(errors.fileno(), 2)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environ)
    sys.argv = ["auditor", *args, "--port", "0"]
    if now:
        app(obj=Host(lambda: now))
    main()


class Server:
    def __init__(self, harness, *args, agents=(AGENT, "other"), most_files=None):
        self.most_files = most_files
        self.harness, self.args, self.agents = harness, args, agents

    def __enter__(self):
        harness, environ = self.harness, {}
        for number, agent in enumerate(self.agents):
            environ[f"TOKEN_{number}"] = token(agent)
            if (table := f"[agents.{agent}]\n") not in harness.settings:
                harness.settings += table
            if (key := f'{table}token_env = "TOKEN_{number}"\n') not in harness.settings:
                harness.settings = harness.settings.replace(table, key)
        harness.write_settings()
        self.process, pipe = fork(
            serve, harness.folder, os.environ | environ, ("serve", *self.args), self.most_files
        )
        with pipe:
            self._errors = os.fdopen(os.dup(pipe.fileno()))
        said = self._errors.readline()
        assert said.startswith("Listening"), said + self._errors.read()
        self.url = re.search(r"https?://[\d.:]+", said)[0]
        self.client = httpx.Client(base_url=self.url, trust_env=False, verify=False, timeout=60)
        return self

    def __exit__(self, *_):
        self.client.close()
        self.process.terminate()
        with self._errors:
            said = self._errors.read()
        self.process.join()
        assert "Traceback" not in said

    def send(self, path, body=None, agent=AGENT, **options):
        method = "GET" if body is None and not options else "POST"
        headers = {"Authorization": f"Bearer {token(agent)}"}
        return self.client.request(
            method, f"/v1/actions{path}", json=body, headers=headers, **options
        )

    def attempt(self, agent=AGENT, **fields):
        about = {} if "check" in fields else {"action": "restart", "target": "web"}
        return self.send("", about | fields, agent).raise_for_status().json()

    def outcome(self, answer, status="succeeded", agent=AGENT, **fields):
        body = {"actionId": answer["actionId"], "status": status, **fields}
        response = self.send("/outcome", body, agent)
        assert response.status_code == 202, response.text
        return response.json()

    def cli(self, *args):
        return self.harness.cli(*args, now=datetime.now(UTC))

    def listed(self, what, *args):
        return json.loads(self.cli(what, *args, "--format", "json").out)[what]
