"""Store credit in a user's own database, of any kind."""

import json

from sqlalchemy import NullPool, create_engine, text

from auditor.connectors.sql.snapshot import Snapshot
from tests.connectors.wallet import CHECK
from tests.harness import NIGHT, T0, invoke, row

COLUMNS = {
    "id": "VARCHAR(40)",
    "created": "VARCHAR(40)",
    "customer": "VARCHAR(40)",
    "amount": "DECIMAL(30, 10)",
}
FIELDS = {
    "id": '"id"',
    "at": '"created"',
    "customer": '"customer"',
    "amount": '{ from = "amount", currency = "EUR" }',
    "by": '{ value = "bot" }',
}


def credit(id, customer="C1", at=T0, amount=10, **more):
    created = at if at is None or isinstance(at, str | int) else at.isoformat()
    return {"id": id, "created": created, "customer": customer, "amount": amount} | more


class CreditDatabase:
    """The tests write through `admin_url`, and the auditor reads through `url`."""

    def __init__(self, folder, admin_url, url):
        self.folder, self.admin_url, self.url = folder, admin_url, url
        self._engine = create_engine(admin_url, poolclass=NullPool, isolation_level="AUTOCOMMIT")
        self.source, self.keys, self.fields = "", 'table = "credits"', dict(FIELDS)
        self.claimed_at = T0
        (folder / "credit.yaml").write_text(CHECK)

    def execute(self, statement, values=None):
        with self._engine.connect() as connection:
            result = connection.execute(text(statement), values)
            return result.all() if result.returns_rows else None

    def create(self, *rows, **columns):
        declared = ", ".join(f"{name} {type}" for name, type in (COLUMNS | columns).items())
        self.execute(f"CREATE TABLE credits ({declared})")
        if rows:
            self.insert(*rows)

    def insert(self, *rows):
        names, values = ", ".join(rows[0]), ", ".join(f":{name}" for name in rows[0])
        self.execute(f"INSERT INTO credits ({names}) VALUES ({values})", list(rows))

    def after_snapshot(self, monkeypatch, action):
        """Call this between a run's taking its snapshot and its first read."""
        begin = Snapshot.begin

        def begin_and_execute(*args):
            as_of = begin(*args)
            action()
            return as_of

        monkeypatch.setattr(Snapshot, "begin", begin_and_execute)

    def query(self, sql):
        self.keys = f"query = {json.dumps(sql)}"

    def cli(self, *args, now=NIGHT):
        fields = "".join(f"fields.{name} = {spec}\n" for name, spec in self.fields.items())
        (self.folder / "auditor.toml").write_text(
            f'check_files = ["credit.yaml"]\n[sources.w]\ntype = "sql"\nurl_env = "WALLET_URL"\n'
            f'{self.source}\n[sources.w.records."wallet.credit"]\n{self.keys}\n{fields}'
        )
        return invoke(*args, now=now, environ={"WALLET_URL": self.url})

    def run(self, *args, now=NIGHT, claims=None, **fields):
        """Audit a claim of 10 EUR for the customer C1, or `claims`, which differ by action id."""
        usual = {"customer": "C1", "amount": "10", "currency": "EUR"}
        rows = [
            row(id, "credit", "bot", self.claimed_at, **usual | given)
            for id, given in (claims or {"a": fields}).items()
        ]
        (self.folder / "claims.jsonl").write_text("\n".join(map(json.dumps, rows)))
        return self.cli("run", "claims.jsonl", "--format", "json", *args, now=now)

    def doctor(self, now=NIGHT):
        """The source's results and messages, by what was tried."""
        lines = json.loads(self.cli("doctor", "--format", "json", now=now).out)["doctor"]
        ours = (line for line in lines if line["part"] == "sources.w")
        return {line["what"]: (line["result"], line["message"]) for line in ours}
