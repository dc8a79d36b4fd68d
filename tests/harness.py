"""A user's folder, fake vendors and a clock, with the real command line between them."""

import json
import re
import shutil
import sqlite3
import sys
from contextlib import ExitStack, closing
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cache
from importlib import import_module
from pathlib import Path

from typer.main import get_command
from typer.testing import CliRunner

from auditor.cli.app import app
from auditor.host import Host

ROOT = Path(__file__).parent.parent
SAMPLES = ROOT.parent / "shared" / "samples"
T0 = datetime(2026, 12, 1, 10, 0, tzinfo=UTC)
SECOND, MINUTE, HOUR, DAY = (timedelta(seconds=n) for n in (1, 60, 3600, 86400))
NIGHT = T0 + 16 * HOUR
# Private data that the fakes' replies contain, and that the auditor must never store.
PRIVATE = re.compile(r"Secret |@example\.com|\+1415555(?!0199)|7946 ?0018|last4|192\.0\.2\.")
PASS = ("PASS", "confirmed")
UNKNOWN = ("UNKNOWN", "unverified")


def row(action_id, check, agent, at, **fields):
    """A report's row. An object that a fake has built is replaced by its id."""
    values = {name: getattr(value, "id", value) for name, value in fields.items()}
    given = {name: value for name, value in values.items() if value is not None}
    return {"action_id": action_id, "check": check, "agent": agent, "at": at.isoformat(), **given}


class Finding(dict):
    __getattr__ = dict.__getitem__

    def rule(self, name):
        return next(rule for rule in self.rules if rule["rule"] == name)

    def having(self, result):
        return [rule["rule"] for rule in self.rules if rule["result"] == result]

    @property
    def content(self):
        """Everything but when it was last judged, which skipping work leaves as it was."""
        return {name: value for name, value in self.items() if name not in ("checked_at", "run_id")}

    @property
    def outcome(self):
        """The verdict, the claim and the broken rules."""
        return (self.verdict, self.claim, *self.having("broken"))


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def summary(self):
        return json.loads(self.out)["summary"]

    @property
    def findings(self):
        assert self.code in (0, 1, 3), self.err
        assert "auditor itself failed" not in self.out
        return {row["action_id"]: Finding(row) for row in json.loads(self.out)["findings"]}

    @property
    def by_agent(self):
        """The findings by agent and id, for where agents share ids."""
        rows = json.loads(self.out)["findings"]
        return {(row["agent"], row["action_id"]): Finding(row) for row in rows}

    @property
    def only(self):
        [finding] = self.findings.values()
        return finding

    @property
    def outcomes(self):
        return {name: finding.outcome for name, finding in self.findings.items()}

    def __getitem__(self, action_id):
        return self.findings[action_id]


def _fake(vendor):
    module = vars(import_module(f"tests.fakes.{vendor}"))
    return next(module[name] for name in module if name.lower() == f"fake{vendor}")()


def _address(fake):
    names = ("base", "base_url", "api_url", "url")
    return next(getattr(fake, name) for name in names if hasattr(fake, name))


class Harness(ExitStack):
    """Runs commands against the fakes. With `fixture` it records there or, with `replay`, replays.

    Each fake is an attribute named after its vendor. `sources` maps each configured vendor to
    the extra lines of its table in the settings.
    """

    vendors = ()
    check_name = None

    def __init__(self, folder, fixture=None, replay=False):
        super().__init__()
        self.folder, self.fixture, self.replay = folder, fixture, replay
        self.fakes = {vendor: self.enter_context(_fake(vendor)) for vendor in self.vendors}
        vars(self).update(self.fakes)
        self.sources = dict.fromkeys(self.vendors, "")
        self.source = "retries = 0\nrate_limit = 10000\n"  # in every source's table
        self.settings = ""
        self.top_settings = ""  # the keys that must come before any table
        self.environ = {k: v for fake in self.fakes.values() for k, v in fake.environ.items()}
        self.config, self.db = folder / "auditor.toml", folder / "auditor.db"
        self._steps, self._check_files = 0, []

    def without(self, *vendors):
        for vendor in vendors:
            del self.sources[vendor]
            for variable in self.fakes[vendor].environ:
                del self.environ[variable]

    def run(self, claims=(), *args, now=NIGHT, step=None):
        files = []
        if claims:
            files = [self.folder / "claims.jsonl"]
            files[0].write_text("".join(json.dumps(row) + "\n" for row in claims))
        return self._audit(["run", *args], files, now, step)

    def run_files(self, files, *args, now=NIGHT, step=None):
        return self._audit(["run", *args], files, now, step)

    def check(self, *args, now=NIGHT, step=None, name=None):
        return self._audit(["check", name or self.check_name, *args], [], now, step)

    def rejudge(self, *args, now=NIGHT):
        return self._audit(["rejudge", *args], [], now, None)

    def _audit(self, args, files, now, step):
        self._steps += 1
        if self.fixture:
            step = self.fixture / (step or f"step-{self._steps}")
            args += ["--replay" if self.replay else "--record", step]
        if self.replay:
            files = [step / file.name for file in files]
        result = self.cli(*args, *files, "--format", "json", now=now)
        if self.fixture and not self.replay:
            for file in files:
                shutil.copy(file, step)
            if settings := self.portable_settings():
                (step / "auditor.toml").write_text(settings)
        return result

    def portable_settings(self):
        """The settings that a replay needs, which leave out the fakes' addresses."""
        return self._settings({name: more for name, more in self.sources.items() if more})

    def _settings(self, sources):
        tables = [f"[sources.{name}]\n{lines}\n" for name, lines in sources.items()]
        files = f"check_files = {json.dumps(self._check_files)}\n" if self._check_files else ""
        return self.top_settings + files + "".join(tables) + self.settings

    def add_check(self, yaml):
        """Adds a check of the user's own to the settings."""
        self._check_files.append(f"check-{len(self._check_files)}.yaml")
        (self.folder / self._check_files[-1]).write_text(yaml)

    def write_settings(self):
        live = {
            name: f'base_url = "{_address(self.fakes[name])}"\n{self.source}{more}'
            for name, more in self.sources.items()
        }
        self.config.write_text(self.portable_settings() if self.replay else self._settings(live))

    def cli(self, *args, now=NIGHT, env=None):
        for fake in self.fakes.values():
            fake.now = now
        self.write_settings()
        environ = {} if self.replay else self.environ
        return invoke(*args, "--config", self.config, now=now, environ=environ, env=env)

    def prove(self):
        """Assert that the database verifies, and that a bundle derives all its verdicts again."""
        commands, bundle = [["verify"]], self.folder / "all.jsonl"
        if self.sql("SELECT 1 FROM findings"):
            commands += [["export", "--out", bundle], ["verify", bundle]]
        bundle.unlink(missing_ok=True)
        for command in commands:
            result = self.cli(*command)
            assert result.code == 0, result.out + result.err

    def prove_each(self):
        """Like `prove`, but also with a separate bundle for each finding."""
        self.prove()
        bundle = self.folder / "one.jsonl"
        for action, agent in self.sql("SELECT action_id, agent FROM findings"):
            bundle.unlink(missing_ok=True)
            for command in (["export", action, "--agent", agent, "--out"], ["verify"]):
                result = self.cli(*command, bundle)
                assert result.code == 0, result.out + result.err

    def sql(self, query, *values):
        with closing(sqlite3.connect(self.db)) as db, db:
            return db.execute(query, values).fetchall()

    def requests(self):
        """The number of requests that each fake has received since the last call."""
        counts = {name: len(fake.requests) for name, fake in self.fakes.items() if fake.requests}
        for fake in self.fakes.values():
            fake.requests.clear()
        return counts


@cache
def _command():
    """Cached, because building the command line takes longer than running most commands."""
    return get_command(app)


def invoke(*args, now=NIGHT, environ=None, env=None, input=None):
    host = Host(lambda: now, environ or {})
    with CliRunner().isolation(input, env) as (out, err, _):
        try:
            _command().main(list(map(str, args)), "auditor", obj=host)
        except SystemExit as exit:
            code = exit.code
        sys.stdout.flush()
        sys.stderr.flush()
        return Result(code, out.getvalue().decode(), err.getvalue().decode())
