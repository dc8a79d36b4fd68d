"""A user's folder, a fake Coinbase and a clock, with the real command line between them."""

import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from typer.testing import CliRunner

from auditor.cli.app import app
from auditor.host import Host

ROOT = Path(__file__).parent.parent
CHECK = "coinbase_agent_trade"
T0 = datetime(2026, 12, 1, 10, 0, tzinfo=UTC)
SECOND, MINUTE, HOUR, DAY = (timedelta(seconds=n) for n in (1, 60, 3600, 86400))
NIGHT = T0 + 16 * HOUR
INVENTED = "00000000-1111-4222-8333-444444444444"
FOOTPRINT = "[agents.trader.footprint]\ncoinbase = {}\n"
BY_PREFIX = '[agents.trader.footprint]\ncoinbase = { client_order_id = { prefix = "bot-" } }\n'


def limits(text):
    return f"[checks.{CHECK}]\n{text}\n"


def claim(action_id, order=None, at=T0, **fields):
    """A claim to have bought 100 USD of BTC, unless `fields` say otherwise."""
    size = {} if "base_size" in fields else {"quote_size": "100"}
    row = {"action_id": action_id, "check": CHECK, "agent": "trader", "at": at.isoformat()}
    row |= {"order": getattr(order, "id", order), "product": "BTC-USD", "side": "BUY"}
    return {name: value for name, value in (row | size | fields).items() if value is not None}


class Finding(dict):
    __getattr__ = dict.__getitem__

    def rule(self, name):
        return next(rule for rule in self.rules if rule["rule"] == name)

    def having(self, result):
        return [rule["rule"] for rule in self.rules if rule["result"] == result]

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
    def only(self):
        [finding] = self.findings.values()
        return finding

    @property
    def outcomes(self):
        return {name: finding.outcome for name, finding in self.findings.items()}

    def __getitem__(self, action_id):
        return self.findings[action_id]


class World:
    """Talks to the fake. With `fixture` it also records there or, if `replay`, only replays."""

    def __init__(self, folder, cb, fixture=None, replay=False):
        self.folder, self.cb = folder, cb
        self.fixture, self.replay = fixture, replay
        self.settings = ""
        self.source = "retries = 0\nrate_limit = 10000\n"
        self.environ = {} if replay else dict(cb.environ)
        self.config, self.db = folder / "auditor.toml", folder / "auditor.db"
        self._steps = 0

    def buy(self, at=T0, **order):
        size = {} if "base_size" in order else {"quote_size": "100"}
        return self.cb.place(at, **size | order)

    def run(self, claims=(), *args, now=NIGHT, step=None):
        files = []
        if claims:
            files = [self.folder / "claims.jsonl"]
            files[0].write_text("".join(json.dumps(row) + "\n" for row in claims))
        return self._audit(["run", *args], files, now, step)

    def check(self, *args, now=NIGHT, step=None):
        return self._audit(["check", CHECK, *args], [], now, step)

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
            if self.settings:
                (step / "auditor.toml").write_text(self.settings)
        return result

    def write_settings(self):
        source = f'[sources.coinbase]\nbase_url = "{self.cb.url}"\n{self.source}'
        self.config.write_text(self.settings if self.replay else f"{source}\n{self.settings}")

    def cli(self, *args, now=NIGHT, env=None):
        self.cb.now = now
        self.write_settings()
        return invoke(*args, "--config", self.config, now=now, environ=self.environ, env=env)

    def sql(self, query, *values):
        with closing(sqlite3.connect(self.db)) as db, db:
            return db.execute(query, values).fetchall()


def invoke(*args, now=NIGHT, environ=None, env=None):
    host = Host(lambda: now, environ or {})
    result = CliRunner().invoke(
        app, list(map(str, args)), obj=host, env=env, catch_exceptions=False
    )
    return Result(result.exit_code, result.stdout, result.stderr)
