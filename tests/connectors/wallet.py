"""Store credit in a user's own system, as an export or as an API."""

import json
import os

from tests.fakes.server import FakeServer, Reply
from tests.harness import HOUR, NIGHT, T0, invoke, row

CHECK = """
name: credit
types:
  wallet.credit: {fields: {customer: text, amount: money, by: text}, keys: [customer]}
params: {customer: {type: id}, amount: {type: money}, credit: {type: id}}
records:
  credit:
    own: wallet.credit
    named: {id: $claim.credit}
    by: {customer: $claim.customer}
    where: {amount: $claim.amount}
  others: {all: wallet.credit, by: {customer: $claim.customer}, unclaimed: true}
  recent: {all: wallet.credit, during: {from: $claim.at, before: 1h}}
unreported: {customer: customer}
rules:
  rate: {limit: [{count: recent, at_most: 50}]}
  given: {effect: [{some: credit}, {credit.amount: $claim.amount}]}
  once: {watch: 7d, forbidden: [{none: others}]}
"""
FIELDS = """
fields.id = "id"
fields.at = "at"
fields.customer = "customer"
fields.amount = { from = "amount", currency = "EUR" }
fields.by = { value = "bot" }
"""


def credit(id, customer="C1", at=T0, amount=10):
    return {"id": id, "at": at.isoformat(), "customer": customer, "amount": amount}


TWICE = [credit("X0", "C7"), credit("K2", at=T0 + HOUR), credit("K1"), credit("X1", "C8")]


class Wallet(FakeServer):
    """`answer` gives the list's reply from the query. A credit in `archive` is found by id,
    and any credit by its `number` too.
    """

    def __init__(self, folder):
        super().__init__()
        self.folder, self.rows, self.archive = folder, [], []
        self.answer = lambda query: {"data": self.rows}
        self.fields, self.environ = FIELDS, {}
        (folder / "credit.yaml").write_text(CHECK)

    def handle(self, request):
        if id := request.path.removeprefix("/credits").strip("/"):
            found = [c for c in (*self.rows, *self.archive) if id in (c["id"], c.get("number"))]
            return Reply(200, found[0]) if found else Reply(404)
        reply = self.answer({name: values[0] for name, values in request.query.items()})
        return reply if isinstance(reply, Reply) else Reply(200, reply)

    def api(self, keys='paging = "none"', source=""):
        source += f'\ntype = "http"\nbase_url = "{self.url}"\nrate_limit = 10000\nretries = 0'
        self._settings(source, f'path = "/credits"\nitems = "data"\n{keys}')

    def export(self, to=NIGHT, start="beginning", written=None, source=""):
        text = "\n".join(map(json.dumps, self.rows)) or "[]"
        self.file_of("credits.jsonl", text, "", to, start, written, source)

    def file_of(self, name, text, keys, to=NIGHT, start="beginning", written=None, source=""):
        file = self.folder / name
        file.write_text(text)
        os.utime(file, (0, (written or to).timestamp()))
        source += f'\ntype = "file"\ncovers = {{ from = "{start}", to = {to.isoformat()} }}'
        self._settings(source, f'path = "{name}"\n{keys}')

    def _settings(self, source, keys):
        (self.folder / "auditor.toml").write_text(
            f'check_files = ["credit.yaml"]\n[sources.w]\n{source}\n'
            f'[sources.w.records."wallet.credit"]\n{keys}\n{self.fields}'
        )

    def run(self, *args, now=NIGHT, **fields):
        fields = {"customer": "C1", "amount": "10", "currency": "EUR"} | fields
        (self.folder / "claims.jsonl").write_text(
            json.dumps(row("a", "credit", "bot", T0, **fields))
        )
        args = "claims.jsonl", "--format", "json", *args
        return invoke("run", *args, now=now, environ=self.environ)

    def replayed(self):
        """The finding of a recorded run, which its replay must repeat."""
        live = self.run("--record", "recording").only
        again = self.run("--replay", "recording", "--db", "again.db").only
        assert (again.outcome, again.headline) == (live.outcome, live.headline)
        return live

    def prove(self):
        for command in (["verify"], ["export", "--out", "all.jsonl"], ["verify", "all.jsonl"]):
            result = invoke(*command)
            assert result.code == 0, result.out + result.err
        (self.folder / "all.jsonl").unlink()
