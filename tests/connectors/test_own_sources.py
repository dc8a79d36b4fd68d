"""The `file` and `http` sources, on the tutorial's workflow."""

import base64
import gzip
import json
import os
import re

import pytest

from tests.fakes.server import FakeServer, Reply
from tests.harness import DAY, HOUR, MINUTE, PASS, T0, UNKNOWN, invoke, row
from tests.support import paid_back
from tests.tutorial import write_files

LATER = T0 + 10 * DAY
HEADER = "Reference;Booked;Amount;Payee account;Invoice;Status\n"
PAID = "P-1;01.12.2026 11:00;-120,50;ACC-77;INV-1;Booked\n"


class Accounts(FakeServer):
    """Lists invoices two at a time, offering every way of paging at once."""

    def __init__(self):
        super().__init__()
        self.invoices = [self.invoice(n) for n in range(7, 0, -1)]

    def invoice(self, n):
        total = {"value": 120.5, "currency": "EUR"}
        supplier = {"account": "ACC-77", "address": "1 Secret Street"}
        made = {"number": f"INV-{n}", "created": (T0 - n * DAY).isoformat(), "approved": True}
        return made | {"total": total, "supplier": supplier}

    def handle(self, request):
        query = {name: values[0] for name, values in request.query.items()}
        if request.path == "/token":
            return Reply(200, {"access_token": "issued-token", "expires_in": 3600})
        if one := re.fullmatch(r"/v1/invoices/(.+)", request.path):
            found = [i for i in self.invoices if i["number"] == one[1]]
            return Reply(200, {"invoice": found[0]}) if found else Reply(404)
        if request.path != "/v1/invoices":
            return Reply(404)
        start = int(query.get("start", 0)) + 2 * (int(query.get("page", 1)) - 1)
        more = start + 2 if start + 2 < len(self.invoices) else None
        url = more and f"{self.url}/v1/invoices?start={more}"
        body = {"data": self.invoices[start : start + 2], "next": url, "cursor": more}
        headers = {"Link": f'<{url}>; rel="next"'} if more else {}
        return Reply(200, body | {"total": len(self.invoices)}, headers)


class Payables:
    def __init__(self, folder, api):
        self.folder, self.api = folder, api
        write_files(folder)
        self.edit('http://127.0.0.1:8123"', f'{api.url}/v1"\nretries = 0\nrate_limit = 1000')
        self.edit("/invoices.json", "/invoices")
        self.bank(HEADER + PAID)

    def edit(self, old, new, name="auditor.toml"):
        text = (self.folder / name).read_text()
        assert old in text
        (self.folder / name).write_text(text.replace(old, new))

    def bank(self, text):
        (self.folder / "bank.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        os.utime(self.folder / "bank.csv", (0, LATER.timestamp()))

    def covers(self, start, end):
        text = (self.folder / "auditor.toml").read_text()
        stated = (
            f'covers = {{ from = "{start}", to = "{getattr(end, "isoformat", end.__str__)()}" }}'
        )
        text = re.sub("covers = .*", stated, re.sub("max_age.*", "", text))
        (self.folder / "auditor.toml").write_text(text)

    def run(self, *args, invoices=("INV-1",), now=LATER, environ=None):
        said = {"amount": "120.50", "currency": "EUR"}
        rows = [row(n, "pay_invoice", "payables", T0, invoice=n, **said) for n in invoices]
        (self.folder / "claims.jsonl").write_text("\n".join(map(json.dumps, rows)))
        return invoke("run", "claims.jsonl", "--format", "json", *args, now=now, environ=environ)


@pytest.fixture
def payables(tmp_path):
    with Accounts() as api:
        yield Payables(tmp_path, api)


# file


@pytest.mark.parametrize(
    "text",
    [
        b"\xef\xbb\xbf" + (HEADER + PAID).replace("\n", "\r\n").encode(),
        "Statement for December\n\n" + HEADER.upper() + "\n" + PAID.replace(";", " ; ") + PAID,
        HEADER.replace(";", ",") + 'P-1,01.12.2026 11:00,"-120.50",ACC-77,INV-1,booked\n',
        json.dumps(dict(zip(HEADER.strip().split(";"), PAID.strip().split(";"), strict=True))),
        gzip.compress((HEADER + PAID).encode(), mtime=0),
        HEADER + PAID + "F-1;01.12.2026 11:00;-2,00;;;Booked\n",
    ],
)
def test_an_export_as_people_save_it(payables, text):
    payables.bank(text)
    finding = payables.run().only
    assert finding.outcome == PASS
    assert finding.final is True


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "bank.csv:1: the file is empty"),
        (gzip.compress(b"", mtime=0), "the file is empty"),
        ("\n", "the file is empty"),
        ("\ufeff", "the file is empty"),
        (gzip.compress((HEADER + PAID).encode(), mtime=0)[:-4], "cut short or corrupt"),
        (HEADER + PAID.replace("120,50", "1.205"), "set the source's decimal_mark"),
        (HEADER.replace("Invoice", "Inv.") + PAID, "no header row has the columns"),
        (HEADER + PAID + "P-2;01.12.20", "bank.csv:3: it has 2 cells"),
        (HEADER + PAID.replace("01.12.2026", "2026-12-01"), "bank.csv:2: Booked:"),
        (HEADER + PAID + PAID.replace("120", "12"), "differ, giving 120.50 EUR and 12.50 EUR"),
        (HEADER + PAID.replace("120,50", "1,205"), "'1,205' is ambiguous"),
        (HEADER + PAID.replace("Booked", "Held"), "'Held' is not among its values"),
        (HEADER + PAID.replace("ACC-77", ""), "optional = true"),
    ],
)
def test_an_export_that_cannot_be_trusted_is_unknown_with_the_cause(payables, text, cause):
    payables.bank(text)
    result = payables.run()
    assert (result.code, result.only.outcome) == (3, UNKNOWN)
    assert cause in result.only.headline


def test_an_export_in_a_stated_notation(payables):
    settings = payables.folder / "auditor.toml"
    settings.write_text(re.sub(r', format = "[^"]*"', "", settings.read_text()))
    payables.bank(
        HEADER + PAID.replace("01.12.2026", "12/01/2026") + "F;12/25/2026 9:00;-1.205;;;Booked"
    )
    assert "set the source's date_order to dmy or mdy" in payables.run().only.headline
    payables.edit('type = "file"', 'type = "file"\ndate_order = "mdy"\ndecimal_mark = "comma"')
    assert payables.run(now=LATER + HOUR).only.outcome == PASS


def test_a_missing_export(payables):
    (payables.folder / "bank.csv").unlink()
    assert "bank.csv cannot be opened" in payables.run().only.headline


def test_actions_are_judged_as_of_the_export(payables):
    payables.bank(HEADER)
    payables.covers("beginning", T0 - HOUR)
    assert payables.run(now=T0 + 5 * HOUR).only.verdict == "PENDING"
    finding = payables.run(now=T0 + 3 * DAY).only
    assert finding.verdict == "UNKNOWN"
    assert "give a newer one" in finding.headline
    payables.bank(HEADER + PAID)
    payables.covers("beginning", T0 + 6 * DAY)
    finding = payables.run(now=T0 + 7 * DAY + HOUR).only
    assert finding.outcome == PASS
    assert finding.final is False
    payables.bank(HEADER + PAID.replace("Booked", "Returned"))
    payables.covers("beginning", "modified")
    os.utime(payables.folder / "bank.csv", (0, (T0 + 8 * DAY).timestamp()))
    finding = payables.run(now=T0 + 9 * DAY).only
    assert "not_returned" in finding.outcome
    assert finding.final is True


def test_absence_is_proved_only_inside_the_period(payables):
    payables.bank(HEADER)
    payables.covers("5d", LATER)
    assert "covers nothing before" in payables.run().only.headline
    payables.covers("30d", LATER)
    finding = payables.run(now=LATER + MINUTE).only
    assert (finding.having("broken"), finding.having("unknown")) == (["paid"], ["paid_once"])


def test_a_users_type_can_change_under_stored_findings(payables):
    payables.covers("beginning", T0 + DAY)
    payables.run(now=T0 + DAY)
    payables.edit("approved: flag", "approved: text, terms: duration", "pay_invoice.yaml")
    payables.edit("approved: true", 'approved: "True"', "pay_invoice.yaml")
    payables.covers("beginning", LATER)
    assert payables.run().only.verdict in ("PASS", "UNKNOWN")
    rejudged = invoke(
        "rejudge", "--since", "30d", "--reason", "x", "--format", "json", now=LATER + HOUR
    )
    assert rejudged.only.outcome == PASS


def test_a_file_serves_one_of_our_roles(tmp_path):
    refund = {"psp": "r1", "at": T0.timestamp(), "of": "c1", "cents": 3000, "status": "received"}
    (tmp_path / "refunds.jsonl").write_text(json.dumps(refund))
    os.utime(tmp_path / "refunds.jsonl", (0, LATER.timestamp()))
    (tmp_path / "claims.jsonl").write_text(json.dumps(paid_back("p", None, "c1", amount="31")))
    settings = """
        [sources.psp]
        type = "file"
        covers = { from = "beginning", to = 2026-12-11T10:00:00Z }
        [sources.psp.records."payments.refund"]
        path = "refunds.jsonl"
        fields.id = "psp"
        fields.at = "at"
        fields.payments = "of"
        fields.amount = { from = "cents", decimals = 2, currency = "usd" }
        fields.status = { from = "status", values = { received = "succeeded" } }
    """
    (tmp_path / "auditor.toml").write_text(settings)
    assert "payments.refund also needs state" in invoke("run").err
    (tmp_path / "auditor.toml").write_text(settings + 'fields.state = { value = "done" }')
    finding = invoke("run", "claims.jsonl", "--format", "json", now=LATER).only
    assert finding.headline == "The refund's amount is 30.00 USD, expected 31.00 USD."
    assert finding.rule("refund_stands")["message"] == "Psp has no payments.dispute records."


@pytest.mark.parametrize(
    ("good", "bad", "message"),
    [
        ('account = "Payee', 'acount = "Payee', "unknown field 'acount'; the nearest is 'account'"),
        ('currency = "EUR", ', "", "fields.amount: money needs either currency or currency_from"),
        ('Returned = "void"', 'Returned = "gone"', "'gone' is not one of done, in_flight, void"),
        ('"bank.payment"', '"bank.paiment"', "the nearest is 'bank.payment'"),
        ("%Y %H:%M", "%Y", "fields.at: its format must give the date, the hour and the minute"),
        ("%H:%M", "%I:%M", "fields.at: its format must give"),
        ("Europe/Berlin", "Europe/Nowhere", "sources.bank.timezone"),
        ('from = "beginning"', 'from = "2027-01-01T00:00"', "from is after to"),
        ('paging = { by = "next_url", from = "next" }', "", "paging: Field required"),
        ('type = "http"', 'type = "http"\nheaders = { X-Api-Key = "k" }', "goes in token_env"),
    ],
)
def test_a_mistake_in_a_mapping_is_refused_with_its_place(payables, good, bad, message):
    payables.edit(good, bad)
    result = payables.run()
    assert (result.code, message in result.err) == (2, True), result.err


# http

NEXT = '{ by = "next_url", from = "next" }'


@pytest.mark.parametrize(
    "paging",
    [
        NEXT,
        '"link_header"',
        '{ by = "cursor", from = "cursor", param = "start", total = "total" }',
        '{ by = "page", param = "page" }',
        '{ by = "offset", param = "start", total = "total" }',
    ],
)
def test_every_way_of_paging_reaches_the_last_page_and_replays(payables, paging):
    payables.edit(NEXT, paging)
    live = payables.run("--record", "recording", invoices=["INV-1", "INV-9"]).outcomes
    assert live == {"INV-1": PASS, "INV-9": ("FAIL", "contradicted", "paid")}
    assert "Secret" not in (payables.folder / "recording" / "http.jsonl").read_text()
    payables.api.invoices = []
    assert payables.run("--replay", "recording", "--db", "new.db", invoices=live).outcomes == live


@pytest.mark.parametrize(
    ("good", "bad", "cause"),
    [
        (NEXT, '"none"', "has more pages"),
        (NEXT, '{ by = "page", param = "pg" }', "gave the same page again"),
        (NEXT, '{ by = "next_url", from = "next", total = "count" }', "its total is none"),
        (NEXT, '{ by = "next_url", from = "nxt" }', "check its paging"),
        ('items = "data"', 'items = "results"', "has no list where items says"),
        ('"/invoices"', '"/bills"', "check its path"),
        ('items = "data"', 'items = "data"\nby_id = "/bills/{id}"', "check by_id"),
        ('approved = "approved"', 'approved = "aproved"', "aproved: it is empty"),
    ],
)
def test_a_wrong_setting_is_never_mistaken_for_absence(payables, good, bad, cause):
    payables.edit(good, bad)
    finding = payables.run(invoices=["INV-1" if "approved" in good else "INV-0"]).only
    assert (finding.verdict, cause in finding.headline) == ("UNKNOWN", True), finding.headline


def test_a_few_are_read_by_id_and_many_by_listing(payables):
    payables.edit('items = "data"', 'items = "data"\nby_id = "/invoices/{id}"\nitem = "invoice"')
    assert payables.run().summary["requests"] == 1
    assert payables.run(invoices=[f"INV-{n}" for n in range(2, 8)]).summary["requests"] == 4
    payables.api.requests.clear()
    payables.run(invoices=["../../token", "..", "a?b=c"], now=LATER + HOUR)
    assert all(r.path.startswith("/v1/invoices") for r in payables.api.requests)
    assert not any("b" in r.query for r in payables.api.requests)


def test_a_next_link_to_another_host_is_not_followed(payables):
    with Accounts() as other:
        payables.api.fault = lambda _: Reply(200, {"data": [], "next": f"{other.url}/v1/invoices"})
        assert (payables.run().only.verdict, other.requests) == ("UNKNOWN", [])


def test_long_decimals_are_not_rounded(payables):
    body = json.dumps({"data": payables.api.invoices[-1:], "next": None})
    payables.api.fault = lambda _: Reply(200, body.replace("120.5", "120.500000000000000001"))
    assert "expected 120.500000000000000001 EUR" in payables.run().only.headline


@pytest.mark.parametrize(
    ("keys", "header", "sent"),
    [
        ('token_env = "B"', "Authorization", "Bearer beta-secret"),
        ('token_env = "B"\ntoken_header = "X-Key"', "X-Key", "beta-secret"),
        (
            'username_env = "A"\npassword_env = "B"',
            "Authorization",
            "Basic " + base64.b64encode(b"alpha-user:beta-secret").decode(),
        ),
        (
            'client_id_env = "A"\nclient_secret_env = "B"\ntoken_url = "URL/token"',
            "Authorization",
            "Bearer issued-token",
        ),
    ],
)
def test_each_way_of_signing_in(payables, keys, header, sent):
    payables.edit('type = "http"', 'type = "http"\n' + keys.replace("URL", payables.api.url))
    assert "it has no credentials" in payables.run().only.headline
    assert payables.run(environ={"A": "alpha-user", "B": "beta-secret"}, now=LATER + HOUR).code == 0
    assert payables.api.requests[-1].headers[header] == sent
