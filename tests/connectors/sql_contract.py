"""What a `sql` source does on every kind of database. A subclass names its column types."""

import json

import pytest

from tests.connectors.credit_database import credit
from tests.connectors.sql_nights_contract import SqlNightsContract
from tests.harness import DAY, HOUR, MINUTE, NIGHT, PASS, T0, UNKNOWN


class SqlContract(SqlNightsContract):
    def test_a_run_sees_one_snapshot(self, db, monkeypatch):
        db.create(credit("K1"))
        db.after_snapshot(monkeypatch, lambda: db.execute("UPDATE credits SET amount = 99"))
        assert db.run().only.outcome == PASS
        assert db.execute("SELECT amount FROM credits") == [(99,)]

    def test_a_true_claim_passes_and_false_ones_fail(self, db):
        db.create(credit("K1"), credit("K2", "C2", amount=12))
        claims = {"true": {}, "other amount": {"customer": "C2"}, "absent": {"customer": "C3"}}
        result = db.run(claims=claims)
        assert result["true"].outcome == PASS
        assert result["other amount"].having("broken") == ["given"]
        assert result["absent"].having("broken") == ["given"]

    def test_a_later_duplicate_turns_a_pass_into_a_failure(self, db):
        db.create(credit("K1"))
        assert db.run().only.outcome == PASS
        db.insert(credit("K2", at=NIGHT + HOUR))
        assert db.run(now=NIGHT + DAY).only.having("broken") == ["once"]

    def test_a_query_may_hold_colons_percent_signs_and_a_comment(self, db):
        db.create(credit("K1"), credit("test:1", at=T0 + HOUR))
        db.query("SELECT * FROM credits WHERE id NOT LIKE 'test:%' AND id != ' :x' -- real ones")
        assert db.run().only.outcome == PASS

    def test_a_claims_value_is_only_ever_a_value(self, db):
        name = "O'Neil %s \\ :x"
        db.create(credit("K1", name), credit("K2", "C2"))
        result = db.run(claims={"a": {"customer": name}, "b": {"customer": "x' OR '1'='1"}})
        assert result["a"].outcome == PASS
        assert result["b"].having("broken") == ["given"]

    @pytest.mark.parametrize(
        "query", ["DELETE FROM credits RETURNING *", "SELECT 1; DELETE FROM credits"]
    )
    def test_a_query_that_writes_is_refused(self, db, query):
        db.create(credit("K1"))
        db.query(query)
        assert db.run().only.outcome == UNKNOWN
        assert db.execute("SELECT count(*) FROM credits") == [(1,)]

    def test_a_mistyped_column_is_named(self, db):
        db.create(credit("K1"))
        db.fields["customer"] = '"custmer"'
        finding = db.run().only
        assert finding.outcome == UNKNOWN
        assert "unknown column 'custmer'; the nearest is 'customer'" in finding.headline

    def test_a_missing_table_is_unknown(self, db):
        finding = db.run().only
        assert finding.outcome == UNKNOWN
        assert "the table credits" in finding.headline

    def test_an_empty_table_proves_absence(self, db):
        db.create()
        assert db.run().only.having("broken") == ["given"]

    def test_text_that_a_number_column_cannot_hold_spoils_no_other_claim(self, db):
        db.create(credit("K1", 12), credit("K2", 7), customer="INTEGER")
        customers = ["12", "12abc", "007", "9" * 25]
        result = db.run(claims={value: {"customer": value} for value in customers})
        assert [result[value].verdict for value in customers] == ["PASS", "FAIL", "UNKNOWN", "FAIL"]
        assert "may take the customer 007 to be 7" in result["007"].headline

    def test_a_key_that_only_the_collation_matches_is_unknown(self, db):
        db.create(credit("K1", "Ann"), credit("K2", "Bob"), customer=self.caseless_text)
        result = db.run(claims={name: {"customer": name} for name in ("Ann", "ann", "Bob", "Cy")})
        verdicts = {name: finding.verdict for name, finding in result.findings.items()}
        assert verdicts == {"Ann": "PASS", "ann": "UNKNOWN", "Bob": "PASS", "Cy": "FAIL"}

    def test_a_duplicate_under_a_key_in_another_case_is_not_overlooked(self, db):
        db.create(credit("K1", "Ann"), credit("K2", "ANN", T0 + HOUR), customer=self.caseless_text)
        assert "once" in db.run(customer="Ann").only.having("unknown")

    def test_keys_that_the_database_tells_apart_are_judged_apart(self, db):
        db.create(credit("K1", "aB"), credit("K2", "Ab"), customer=self.exact_text)
        result = db.run(claims={name: {"customer": name} for name in ("aB", "Ab", "ab")})
        assert [result[name].verdict for name in ("aB", "Ab", "ab")] == ["PASS", "PASS", "FAIL"]

    @pytest.mark.parametrize("twin", [credit("K1"), credit("K1", "C7", T0 - 9 * DAY)])
    @pytest.mark.parametrize("named", [None, "K1"])
    def test_an_id_on_two_rows_is_unknown(self, db, twin, named):
        db.create(credit("K1"), twin)
        finding = db.run(credit=named).only
        assert finding.outcome == UNKNOWN
        assert "the id K1 is on more than one row" in finding.headline

    def test_a_null_amount_is_unknown_and_not_zero(self, db):
        db.create(credit("K1", amount=None))
        assert db.run(amount="0").only.outcome == UNKNOWN

    def test_a_row_with_no_time_may_be_in_any_window(self, db):
        db.create(
            credit("K1", at="2026-12-01 10:00:00"),
            credit("X1", "C7", None),
            created=self.naive_time,
        )
        db.source = 'timezone = "UTC"'
        assert db.run().only.having("unknown") == ["rate"]

    def test_a_time_with_no_zone_needs_the_sources(self, db):
        db.create(credit("K1", at="2026-12-01 19:00:00"), created=self.naive_time)
        finding = db.run().only
        assert finding.outcome == UNKNOWN
        assert "set the source's timezone" in finding.headline
        db.source = 'timezone = "Asia/Tokyo"'
        assert db.run(now=NIGHT + HOUR).only.outcome == PASS

    @pytest.mark.parametrize("form", ["local", "offset", "seconds", "milliseconds"])
    @pytest.mark.parametrize(("others", "broken"), [(49, []), (50, ["rate"])])
    def test_a_window_holds_just_its_rows(self, db, form, others, broken):
        type, write = {
            "local": (self.naive_time, lambda time: f"{time - 8 * HOUR:%Y-%m-%d %H:%M:%S}"),
            "offset": ("VARCHAR(40)", lambda time: f"{time + 9 * HOUR:%Y-%m-%dT%H:%M:%S}+09:00"),
            "seconds": ("BIGINT", lambda time: int(time.timestamp())),
            "milliseconds": ("BIGINT", lambda time: 1000 * int(time.timestamp())),
        }[form]
        times = [T0 - 59 * MINUTE] * others + [T0 - 61 * MINUTE, T0 + HOUR, T0 - 9 * DAY]
        rows = [credit(f"X{n}", "C7", write(time)) for n, time in enumerate(times)]
        db.create(credit("K1", at=write(T0)), *rows, created=type)
        db.source = 'timezone = "America/Los_Angeles"'
        finding = db.run().only
        assert finding.having("broken") == broken
        assert finding.having("unknown") == []

    def test_a_json_column_gives_keys_and_exact_amounts(self, db):
        details = '{"who": {"Id": "C1"}, "total": 1234567890123456.78}'
        db.create(credit("K1", None, details=details), details="JSON")
        db.fields["customer"] = '"details.who.id"'
        db.fields["amount"] = '{ from = "details.total", currency = "EUR" }'
        assert db.run(amount="1234567890123456.78").only.outcome == PASS
        assert db.run("--db", "other.db", amount="1234567890123456.79").only.verdict == "FAIL"

    def test_a_translated_key_is_found(self, db):
        db.create(credit("K1", "one"), credit("K2", "two"))
        db.fields["customer"] = '{ from = "customer", values = { one = "C1", two = "C2" } }'
        assert db.run().only.outcome == PASS

    def test_where_chooses_the_rows(self, db):
        rows = credit("K1", kind="credit"), credit("K1", amount=3, kind="fee")
        db.create(*rows, credit("K2", "C7", T0 - DAY, kind=None), kind="VARCHAR(9)")
        db.keys += '\nwhere = { kind = "credit" }'
        assert db.run().only.outcome == PASS

    @pytest.mark.parametrize(("optional", "result"), [("false", "unknown"), ("true", "held")])
    def test_a_null_is_left_out_only_if_where_says_so(self, db, optional, result):
        db.create(credit("K1", kind="credit"), credit("K2", kind=None), kind="VARCHAR(9)")
        db.keys += f'\nwhere = {{ kind = {{ is = "credit", optional = {optional} }} }}'
        assert db.run().only.rule("once")["result"] == result

    def test_a_whole_number_is_found_in_a_column_of_floats(self, db):
        db.create(credit(7, 12), id="DOUBLE PRECISION", customer="DOUBLE PRECISION")
        assert db.run(credit="7", customer="12").only.outcome == PASS

    @pytest.mark.parametrize("named", [None, "A/2"])
    def test_a_nested_list_gives_records(self, db, named):
        history = [{"at": (T0 - 9 * DAY).isoformat(), "eur": 5}, {"at": T0.isoformat(), "eur": 10}]
        rows = credit("A", history=json.dumps(history)), credit("B", history=None)
        db.create(*rows, history="JSON")
        db.keys += '\neach = "history"'
        db.fields |= {"at": '"history.at"', "amount": '{ from = "history.eur", currency = "EUR" }'}
        finding = db.run(credit=named).only
        assert finding.having("held") == ["rate", "given"]
        assert finding.rule("once")["evidence"] == ["w:credit:A/1"]
        assert finding.rule("given")["evidence"] == ["w:credit:A/2"]

    def test_a_deleted_row_is_not_taken_to_be_there(self, db):
        db.create(credit("K1"))
        assert db.run().only.outcome == PASS
        db.execute("DELETE FROM credits")
        finding = db.run(now=NIGHT + DAY).only
        assert finding.verdict == "UNKNOWN"
        assert "no longer has it" in finding.headline

    def test_a_duplicate_that_is_moved_to_another_customer_no_longer_counts(self, db):
        db.create(credit("K1"), credit("K2", at=T0 + HOUR))
        assert db.run().only.having("broken") == ["once"]
        db.execute("UPDATE credits SET customer = 'C7' WHERE id = 'K2'")
        assert db.run(now=NIGHT + DAY).only.outcome == PASS

    def test_the_sweep_finds_an_unreported_row(self, db):
        db.create(credit("K1"), credit("K2", "C2", T0 + HOUR))
        db.fields["by"] += "\n[agents.bot.footprint]\nw = {}"
        [other] = (f for id, f in db.run().findings.items() if id != "a")
        assert other.having("broken") == ["reported"]

    @pytest.mark.parametrize(("now", "verdict"), [(NIGHT, "PENDING"), (T0 + 3 * DAY, "UNKNOWN")])
    def test_a_copy_that_is_behind_proves_no_absence(self, db, now, verdict):
        db.create(credit("X1", "C7", T0 - HOUR))
        db.source = 'as_of = "SELECT max(created) FROM credits"'
        assert db.run(now=now).only.verdict == verdict

    def test_a_copy_that_has_passed_the_action_proves_absence(self, db):
        db.create(credit("X1", "C7", T0 + 5 * HOUR))
        db.source = 'as_of = "SELECT max(created) FROM credits"'
        assert db.run().only.having("broken") == ["given"]

    def test_a_slow_query_ends_as_unknown(self, db):
        db.create(*(credit(f"K{n}", f"C{n}") for n in range(100)))
        total = " + ".join(f"{name}.amount" for name in "abcdef")
        slow = f"SELECT max({total}) FROM " + ", ".join(f"credits {name}" for name in "abcdef")
        db.query(f"SELECT * FROM credits WHERE amount < ({slow})")
        db.source = "timeout = 0.2"
        finding = db.run().only
        assert finding.outcome == UNKNOWN
        assert "raise timeout" in finding.headline

    def test_a_replay_needs_no_database_and_holds_only_what_is_mapped(self, db):
        db.create(
            credit("K1", note="Secret note"), credit("K2", at=T0 + HOUR, note=""), note="TEXT"
        )
        live = db.run("--record", "recording").only
        db.url = ""
        again = db.run("--replay", "recording", "--db", "again.db").only
        assert live.having("broken") == ["once"]
        assert (again.outcome, again.headline) == (live.outcome, live.headline)
        assert "Secret" not in (db.folder / "recording" / "http.jsonl").read_text()

    def test_a_bundle_derives_the_verdicts_again(self, db):
        db.create(credit("K1"), credit("K2", "C2", amount=12))
        db.run(claims={"a": {}, "b": {"customer": "C2"}})
        for command in (["verify"], ["export", "--out", "all.jsonl"], ["verify", "all.jsonl"]):
            result = db.cli(*command)
            assert result.code == 0, result.out + result.err
