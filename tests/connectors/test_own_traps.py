"""Ways in which a user's own system could seem to prove what it does not."""

import logging
from urllib.parse import quote

import pytest

from auditor.definition import operands
from tests.connectors.wallet import CHECK, FIELDS, TWICE, Wallet, credit
from tests.fakes.server import Reply
from tests.harness import DAY, HOUR, NIGHT, PASS, T0, UNKNOWN, invoke

DUPLICATE = ("FAIL", "confirmed", "once")
BY_ID = 'paging = "none"\nby_id = "/credits/{id}"'


@pytest.fixture
def world(tmp_path):
    with Wallet(tmp_path) as wallet:
        yield wallet


def show(world, kind, rows, now):
    world.rows = rows
    if kind == "file":
        world.export(now)
    else:
        world.api(
            {"list": 'paging = "none"', "id": BY_ID, "key": BY_ID + '\nby.customer = "c"'}[kind]
        )


# Keys that are written otherwise


@pytest.mark.parametrize("kind", ["file", "list", "id", "key"])
def test_a_key_in_another_spelling_proves_no_absence(world, kind):
    show(world, kind, [credit("K1", "42"), credit("K2", "42", T0 + HOUR)], NIGHT)
    for status in ("succeeded", "execution_failed"):
        finding = world.run("--db", f"{status}.db", customer="0042", status=status).only
        assert finding.verdict == "UNKNOWN"
        assert "has no customer 0042, but has 42, which may be the same" in finding.headline


@pytest.mark.parametrize("kind", ["file", "list", "id", "key"])
def test_an_id_in_another_spelling_proves_no_absence(world, kind):
    show(world, kind, [credit("7") | {"number": "007"}], NIGHT)
    finding = world.run(credit="007").only
    assert finding.outcome == UNKNOWN
    assert "has no id 007, but has 7, which may be the same" in finding.headline


def test_a_record_that_the_api_gives_under_another_id_is_not_absent(world):
    by_key_only = [line for line in CHECK.splitlines() if "recent" not in line]
    (world.folder / "credit.yaml").write_text("\n".join(by_key_only))
    show(world, "key", [credit("K1") | {"number": "1042"}], NIGHT)
    finding = world.run(credit="1042").only
    assert finding.outcome == UNKNOWN
    assert "was asked for the id 1042, and gave K1" in finding.headline
    assert world.run("--db", "other.db", credit="1043").only.verdict == "FAIL"


# Paging


@pytest.mark.parametrize("zero", ["first", "as one", "empty", "refused"])
def test_pages_may_count_from_zero_or_one(world, zero):
    def answer(query):
        page = int(query["page"]) - (zero != "first")
        if page < 0 and zero != "as one":
            return {"data": []} if zero == "empty" else Reply(400)
        return {"data": TWICE[2 * max(page, 0) :][:2]}

    world.answer = answer
    world.api('paging = { by = "page", param = "page" }')
    assert world.replayed().outcome == DUPLICATE


@pytest.mark.parametrize(
    ("paging", "rest", "cause"),
    [
        ('{ by = "cursor", from = "meta.aftr", param = "a" }', {"meta": {"after": "x"}}, "has no"),
        ('{ by = "next_url", from = "onwrd" }', {"onward": "/credits?a=x"}, "has no onwrd"),
        ('{ by = "next_url", from = "nxt", optional = true }', {"next": "/x"}, "by next"),
        ('"link_header"', {"meta": {"nextCursor": "x"}}, "by meta.nextCursor"),
        ('"none"', {"has_more": True}, "by has_more"),
    ],
)
def test_paging_that_stops_early_is_no_complete_read(world, paging, rest, cause):
    world.answer = lambda query: {"data": [credit("K1")], **rest}
    world.api(f"paging = {paging}")
    finding = world.replayed()
    assert (finding.verdict, cause in finding.headline) == ("UNKNOWN", True), finding.headline


def test_a_total_in_the_header_is_checked(world):
    world.answer = lambda query: Reply(200, {"data": [credit("K1")]}, {"X-Total-Count": 2})
    world.api()
    assert "gave 1 items, and its total is 2" in world.run().only.headline


@pytest.mark.parametrize(
    ("keys", "rest"),
    [
        ("", {"meta": {"after": None}}),
        ("", {"meta": {"after": None, "next_page": 2, "has_more": False}}),
        (", optional = true", {}),
        (', total = "n"', {"n": 1}),
    ],
)
def test_a_single_page_that_is_known_to_be_the_last(world, keys, rest):
    world.answer = lambda query: {"data": [credit("K1")], **rest}
    world.api(f'paging = {{ by = "cursor", from = "meta.after", param = "a"{keys} }}')
    assert world.replayed().outcome == PASS


@pytest.mark.parametrize("total", ["", ', total = "n"'])
@pytest.mark.parametrize("by", ["page", "offset"])
def test_a_row_deleted_between_pages_hides_no_other(world, by, total):
    rows = [TWICE[n] for n in (0, 2, 1, 3)]

    def answer(query):
        reply = {"data": rows[int(query["p"]) * (2 if by == "page" else 1) :][:2], "n": len(rows)}
        rows[:] = [row for row in rows if row["id"] != "X0"]
        return reply

    world.answer = answer
    world.api(f'paging = {{ by = "{by}", param = "p"{total} }}')
    assert world.replayed().outcome == DUPLICATE


def test_a_list_that_keeps_shifting_is_a_failed_read(world):
    rows = [credit(f"X{n}", "C7") for n in range(45)]

    def answer(query):
        del rows[0]
        return {"data": rows[int(query["o"]) :][:20]}

    world.answer = answer
    world.api('paging = { by = "offset", param = "o" }')
    assert "kept changing while its pages were read" in world.run().only.headline


# Values


@pytest.mark.parametrize("kind", ["file", "list"])
@pytest.mark.parametrize(
    ("amount", "cause"),
    [("10.000", "is ambiguous"), ([10, 5000], "holds 2 values"), ([10, 10], "holds 2 values")],
)
def test_an_ambiguous_amount_is_unknown(world, kind, amount, cause):
    show(world, kind, [credit("K1", amount=amount)], NIGHT)
    finding = world.run().only
    assert (finding.outcome, cause in finding.headline) == (UNKNOWN, True), finding.headline


@pytest.mark.parametrize(
    ("written", "mark"), [("10.000", None), ("10.000", "comma"), ('"10.000"', "point")]
)
def test_a_json_number_is_plain_in_any_notation(world, written, mark):
    body = Reply(200, {"data": [credit("K1", amount="?")]}).encode()[1].decode()
    world.answer = lambda query: Reply(200, body.replace('"?"', written))
    world.api(source=f'decimal_mark = "{mark}"' * bool(mark))
    assert world.replayed().outcome == PASS


def test_one_value_is_taken_from_the_first_path_that_has_it_throughout(world):
    world.fields = FIELDS.replace('= "customer"', '= ["lines.who", "customer"]')
    world.rows = [credit("K1", "C9") | {"lines": [{"who": "C1"}, {"who": "C1"}]}]
    world.export()
    assert world.run().only.outcome == PASS
    world.rows[0]["lines"].append({"who": "C2"})
    world.export()
    assert "lines.who, customer: it holds 3 values" in world.run("--db", "b.db").only.headline


def test_an_amount_in_two_currencies_is_unknown(world):
    world.fields = FIELDS.replace('currency = "EUR"', 'currency_from = "codes"')
    show(world, "file", [credit("K1") | {"codes": ["EUR", "USD"]}], NIGHT)
    assert "'EUR, USD' is not the code" in world.run().only.headline


# Exports that prove nothing


@pytest.mark.parametrize(
    ("to", "written", "cause"),
    [
        (NIGHT + 300 * DAY, NIGHT, "which is in the future"),
        (NIGHT, T0 - 20 * DAY, "export ends at 2026-11-11 10:00:00 UTC"),
    ],
)
def test_an_export_shows_nothing_after_it_was_written(world, to, written, cause):
    world.export(to, written=written)
    finding = world.run(status="execution_failed").only
    assert (finding.verdict, cause in finding.headline) == ("UNKNOWN", True), finding.headline


def test_blank_json_lines_prove_nothing_and_an_empty_array_does(world):
    world.export()
    assert world.run("--db", "b.db", status="execution_failed").only.outcome == PASS
    (world.folder / "credits.jsonl").write_text("\n")
    assert "the file is empty" in world.run(status="execution_failed").only.headline


# Rows that leave


@pytest.mark.parametrize("kind", ["file", "list", "id", "key"])
@pytest.mark.parametrize("named", [None, "pend-1"])
@pytest.mark.parametrize("rows", [[], [credit("K1")]], ids=["deleted", "renamed"])
def test_a_row_that_leaves_is_unknown_until_it_returns(world, kind, named, rows):
    show(world, kind, [credit("pend-1")], NIGHT)
    assert world.run(credit=named).only.outcome == PASS
    for now in (NIGHT + DAY, NIGHT + 9 * DAY):
        show(world, kind, rows, now)
        finding = world.run(credit=named, now=now)["a"]
        assert finding.verdict == "UNKNOWN"
        assert finding.stale is False
        assert finding.final is False
        assert "pend-1 was read earlier, and its source no longer has it" in finding.headline
    world.prove()
    show(world, kind, [credit("pend-1")], now := NIGHT + 10 * DAY)
    assert world.run(credit=named, now=now).only.rule("given")["result"] == "held"


def test_a_renamed_row_is_not_swept_as_unreported(world):
    world.fields += '[agents.bot.footprint]\nw = { by = "bot" }\n'
    show(world, "file", [credit("pend-1")], NIGHT)
    world.run()
    show(world, "file", [credit("K1")], NIGHT + HOUR)
    assert world.run(now=NIGHT + HOUR).outcomes == {"a": ("UNKNOWN", "confirmed")}


def test_a_row_that_ages_out_of_an_export_still_counts(world):
    show(world, "file", [credit("K1")], NIGHT)
    world.run()
    world.rows = []
    world.export(NIGHT + 8 * DAY, start="8d")
    finding = world.run(now=NIGHT + 8 * DAY).only
    assert finding.rule("given")["result"] == "held"
    assert "no longer" not in str(finding)


def test_a_row_that_ages_out_of_a_list_counts_if_it_is_found_by_id(world):
    show(world, "id", [credit("K1")], NIGHT)
    world.run()
    world.rows, world.archive = [], world.rows
    finding = world.run(now=NIGHT + 8 * DAY).only
    assert finding.outcome == PASS
    assert finding.stale is False
    assert finding.final is True


# Secrets


@pytest.mark.parametrize(
    ("keys", "source"),
    [
        ('params = { api_key = "hush-hush" }', ""),
        ('params = { accessToken = "hush-hush" }', ""),
        ('params = { k = "sk_live_hush-hush-hush-hush" }', ""),
        ('params = { q = "all&password=hush-hush" }', ""),
        ('by_id = "/credits/{id};token=hush-hush"', ""),
        ("", 'headers = { X-Login = "Bearer hush-hush" }'),
    ],
)
def test_a_secret_in_the_settings_is_refused(world, keys, source):
    world.api()
    world.run()  # A refused run creates no database, so there would be nothing to scan.
    world.api(f'paging = "none"\n{keys}', source)
    result = world.run()
    assert result.code == 2
    assert "looks like a secret" in result.err
    assert "hush" not in result.err
    written = [f for f in world.folder.rglob("*") if f.is_file() and f.name != "auditor.toml"]
    assert world.folder / "auditor.db" in written
    assert [file.name for file in written if b"hush" in file.read_bytes()] == []


def test_ordinary_parameters_are_no_secrets(world):
    world.rows = [credit("K1")]
    world.api(
        'paging = "none"\nparams = { sort_key = "at", author = "bot", keyword = "task-list" }'
    )
    assert world.run().only.outcome == PASS


def test_a_token_in_the_query_is_kept_nowhere(world, caplog):
    token = world.environ["WALLET"] = "hush/hush+1"

    def answer(query):
        if query.get("api_key") != token:
            return Reply(401)
        if "after" in query:
            return {"data": TWICE[2:], "next": None}
        link = f"{world.url}/credits?api_key={quote(token)}&after=1"
        return Reply(200, {"data": TWICE[:2], "next": link}, {"Link": f'<{link}>; rel="next"'})

    world.answer = answer
    world.api(
        'paging = { by = "next_url", from = "next" }',
        'token_env = "WALLET"\ntoken_param = "api_key"',
    )
    with caplog.at_level(logging.DEBUG), caplog.at_level(logging.DEBUG, "httpx"):
        assert world.replayed().outcome == DUPLICATE
    assert "api_key=SECRET" in caplog.text
    assert "hush" not in caplog.text
    assert not any(b"hush" in file.read_bytes() for file in world.folder.glob("**/*.*"))


# Check files


def test_a_stored_check_that_lacks_a_dollar_sign_can_be_corrected(world, monkeypatch):
    slip = CHECK.replace("$claim.customer}, unclaimed", "claim.customer}, unclaimed")
    (world.folder / "credit.yaml").write_text(slip)
    show(world, "file", TWICE, NIGHT)
    assert "records.others: customer: 'claim.customer' would be plain text" in world.run().err
    with monkeypatch.context() as earlier:
        earlier.setattr(operands.Operands, "_reference_in", lambda *_: None)
        assert world.run().only.outcome == PASS
    (world.folder / "credit.yaml").write_text(CHECK)
    args = "--since", "30d", "--reason", "mended", "--format", "json"
    assert invoke("rejudge", *args, now=NIGHT + HOUR).only.outcome == DUPLICATE


def test_a_parameters_bare_name_is_refused(world):
    (world.folder / "credit.yaml").write_text(CHECK.replace("$claim.customer", "customer"))
    world.export()
    assert "write $claim.customer" in world.run().err
