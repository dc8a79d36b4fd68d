"""Rule results are stored as a shared wording and their own values, and read back unchanged."""

import json
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from auditor.model.erasure import Eraser, folded
from auditor.model.findings import RuleResult
from auditor.store import shared_texts, wordings
from auditor.store.database import connect, to_json
from auditor.store.shared_texts import SharedTexts
from tests.harness import DAY, T0
from tests.support import paid_back

PIECES = [
    *("30.00 USD", "130.00 USD", "2027-01-03 18:11:30 UTC", "#1001", "zoë@example.com"),
    *('"', "\\", ":", " ", "\0", "\x01", "\n", '","', "%s", "💸", "stripe:refund:", "re_1"),
]
texts = st.lists(st.sampled_from(PIECES), max_size=5).map("".join)
results = st.builds(
    RuleResult,
    rule=st.just("refund"),
    kind=st.just("effect"),
    result=st.just("held"),
    message=texts,
    expected=texts,
    observed=texts,
    evidence=st.lists(texts, max_size=3).map(tuple),
)


def held(message, *evidence):
    return RuleResult("refund", "effect", "held", message, "", "", evidence)


def used_to(rules):
    """A splitter that has learnt the pattern of these results."""
    splitter = wordings.Splitter()
    for _ in range(wordings._OFTEN):
        splitter.split(rules)
    return splitter


def assert_read_back(rules, splitter):
    wording, values = splitter.split(rules)
    assert wordings.filled(wording, values) == tuple(rules)
    with closing(connect(None, create=True)) as db, db.transaction():
        db.execute(
            "INSERT INTO history (action, run_id, at, headline, rules, wording_id)"
            " VALUES (1, 1, '', '', ?, ?)",
            (values, SharedTexts(db).id_of(wording)),
        )
        assert db.value("SELECT rules FROM full_history") == to_json(rules)


@given(st.lists(results, max_size=4))
def test_any_results_are_read_back_in_python_and_in_sql(rules):
    assert_read_back(rules, wordings.Splitter())


@settings(max_examples=30, deadline=None)
@given(st.lists(results, max_size=3), st.sampled_from(PIECES), st.sampled_from(PIECES))
def test_results_like_those_of_a_common_wording_are_read_back(common, old, new):
    splitter = used_to(common)
    assert_read_back(common, splitter)
    assert_read_back([replace(r, message=r.message.replace(old, new)) for r in common], splitter)


def test_a_common_wording_serves_other_values_and_no_other_sentence():
    def refund(amount, limit, id, word="of"):
        return [held(f"{amount} USD {word} {limit} USD, so {amount} USD.", f"stripe:refund:{id}")]

    common = refund("30.00", "250.00", "re_1")
    splitter = used_to(common)
    wording, _ = splitter.split(common)
    # Without the pattern, the longer amount would take the earlier placeholder.
    larger = refund("1,300.00", "250.00", "re_22")
    assert splitter.split(larger)[0] == wording
    assert_read_back(larger, splitter)
    assert splitter.split(refund("30.00", "250.00", "re_1", "over"))[0] != wording


def test_results_with_more_values_than_there_are_placeholders():
    rules = [held(f"It is {n}.50 USD.", f"stripe:refund:re_{n}") for n in range(40)]
    assert_read_back(rules, wordings.Splitter())
    assert_read_back(rules, used_to(rules))


@pytest.mark.parametrize(
    "personal", ["12 OAK ST", "1600 Elm Road", "+44 7700 900123", "ann1001@example.com", "Ann Lee"]
)
def test_a_persons_data_is_never_cut_in_two(personal):
    cited = [f"shop:customer:{id}" for id in ("Ann", "12", "1001", personal)]
    rules = [held(f"30.00 USD went to {personal}.", *cited), held("1001"), held("7700")]
    wording, values = wordings.Splitter().split(rules)
    erased = wordings.filled(wording.replace(personal, "X"), values.replace(personal, "X"))
    assert erased[0].message == "30.00 USD went to X."
    assert erased[0].evidence[-1] == "shop:customer:X"


def test_refunds_share_a_wording_and_the_view_gives_each_its_own_values(support):
    times = {"a": T0, "b": T0 - DAY}
    made = {name: support.pay_back(at) for name, at in times.items()}
    support.run([paid_back(name, *made[name], at) for name, at in times.items()])
    assert support.sql("SELECT count(*), count(DISTINCT wording_id) FROM history") == [(2, 1)]
    rows = support.sql(
        "SELECT action_id, message, evidence FROM rule_results WHERE rule = 'refund'"
    )
    assert {name: (message, json.loads(cited)) for name, message, cited in rows} == {
        name: (
            f"The refund of 30.00 USD was created at {at:%Y-%m-%d %H:%M:%S} UTC.",
            [f"stripe:refund:{made[name][0].id}"],
        )
        for name, at in times.items()
    }


def test_a_text_is_stored_again_only_once_it_is_no_longer_among_the_latest():
    with closing(connect(None, create=True)) as db, db.transaction():
        texts = SharedTexts(db)
        ids = [texts.id_of(str(number)) for number in range(shared_texts._LATEST + 1)]
        assert SharedTexts(db).id_of("1") == ids[1]
        assert SharedTexts(db).id_of("0") == ids[-1] + 1


PERSONAL = [*PIECES, "Nancy", "ancy", "Zoë", "Lee", "Zoë Lee", "example.com"]
personal_texts = st.lists(st.sampled_from(PERSONAL), max_size=5).map(" ".join) | st.just("\nancy")


@given(personal_texts, personal_texts, personal_texts)
def test_erasing_a_wording_and_its_values_is_erasing_the_results(message, expected, id):
    wanted = dict.fromkeys(map(folded, ("Nancy", "Zoë Lee", "zoë@example.com", "Lee expected")), 1)
    erase = Eraser(set(map(len, wanted)), wanted.get, lambda _: "x")
    cited = (f"stripe:refund:{id}",)
    rules = [RuleResult("refund", "effect", "held", message, expected, "none", cited)]
    wording, values = wordings.Splitter().split(rules)
    erased = wordings.filled(wordings.with_each_text(wording, erase), erase(values))
    assert to_json(erased) == erase(to_json(rules))
