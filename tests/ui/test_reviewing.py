"""Deciding, assigning and commenting: singly, in bulk, and at the same time as others."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness import DAY, MINUTE, NIGHT, T0
from tests.support import AGENT, STRIPE_FOOTPRINT, paid_back
from tests.ui.site import decide, fields_of, listed, text_of


def states(support):
    return dict(support.sql("SELECT action_id, review FROM findings WHERE review IS NOT NULL"))


def selection(page, *action_ids):
    keys = {
        id: key for key, id in re.findall(r'value="(\d+)" aria-label="Select (.*?)"', page.text)
    }
    return fields_of(page) | {"finding": [keys[id] for id in action_ids]}


def test_a_decision_is_recorded_under_who_signed_in_and_is_sealed(night, finance):
    page = decide(
        finance, "wrong", "confirmed", "Ten too much.\r\nAsk for it.", assign="Risk", by="X"
    )
    assert "Findings marked confirmed and assigned to Risk: 1." in text_of(page)
    assert "confirmed by Finance (own token) Ten too much. Ask for it." in text_of(page)
    assert night.sql("SELECT by, reason FROM reviews") == [
        ("Finance", "Ten too much.\nAsk for it.")
    ]
    assert listed(finance.get("/?assignee=risk")) == ["wrong"]
    assert "Findings marked" not in text_of(finance.get("/"))
    decide(finance, "wrong", "", "Asked.", assign="nobody")
    assert night.sql("SELECT kind, text FROM comments")[1:] == [
        ("assignment", ""),
        ("comment", "Asked."),
    ]
    decide(finance, "wrong", "resolved")
    assert sorted(listed(finance.get("/"))) == ["big", "invented"]
    decide(finance, "wrong", "reopened")
    assert "wrong" in listed(finance.get("/"))
    night.prove()


@pytest.mark.parametrize(
    ("decision", "text", "assign", "problem"),
    [
        ("resolved", " ", "Risk", "a decision needs a reason"),
        ("resolved", "One.\nTwo <b>.", AGENT, "is the name of an agent"),
        ("reopened", "again", "", "No reviewed finding fits"),
        ("nonsense", "why", "", "Unknown decision"),
        ("", "", "", "Give a decision, an assignee or a comment"),
    ],
)
def test_a_mistake_records_nothing_and_keeps_what_was_typed(
    night, finance, decision, text, assign, problem
):
    page = decide(finance, "wrong", decision, text, assign=assign)
    assert page.status_code == 400
    assert problem in text_of(page)
    assert f">{text.strip().replace('<b>', '&lt;b&gt;')}</textarea>" in page.text
    assert f'name="assign" value="{assign}"' in page.text
    assert night.sql("SELECT 1 FROM reviews UNION SELECT 1 FROM comments") == []


def test_the_second_of_two_reviewers_is_told_and_loses_nothing(night, site, finance):
    risk = site.client("Risk")
    loaded = fields_of(risk.get("/finding?id=wrong"))
    decide(finance, "wrong", "confirmed", "The customer has too much.")
    page = decide(risk, "wrong", "false_alarm", "It was agreed.", loaded)
    assert page.status_code == 409
    assert "confirmed by Finance (own token) The customer has too much." in text_of(page)
    assert states(night) == {"wrong": "confirmed"}
    [(by, comment)] = night.sql("SELECT by, text FROM comments")
    assert by == "Risk" and comment.endswith("It was agreed.")
    page = decide(risk, "wrong", "false_alarm", "It was agreed.", loaded | fields_of(page))
    assert "Finance had marked wrong confirmed; both decisions are kept." in text_of(page)
    assert states(night) == {"wrong": "false_alarm"}
    night.prove()


def test_of_simultaneous_decisions_one_applies_and_the_other_is_kept(night, site):
    clients = {name: site.client(name) for name in ("Finance", "Risk")}
    for action_id in ("wrong", "big", "invented"):
        form = fields_of(clients["Risk"].get("/finding", params={"id": action_id}))
        with ThreadPoolExecutor() as pool:
            sent = [
                pool.submit(decide, client, action_id, "resolved", f"{name} on {action_id}", form)
                for name, client in clients.items()
            ]
        assert sorted(each.result().status_code for each in sent) == [200, 409]
    kept = night.sql("SELECT reason FROM reviews UNION ALL SELECT text FROM comments")
    assert len({text.splitlines()[-1] for (text,) in kept}) == 6
    night.prove()


def test_a_decision_does_not_cover_evidence_that_a_run_found_meanwhile(night, finance):
    loaded = {id: fields_of(finance.get(f"/finding?id={id}")) for id in ("wrong", "big")}
    night.stripe.refund(
        night.refunds["wrong"].charge, T0 + 2 * MINUTE, 4000, metadata={"agent": AGENT}
    )
    night.run(now=NIGHT + DAY)
    page = decide(finance, "wrong", "accepted", form=loaded["wrong"])
    assert page.status_code == 409
    assert "no_duplicate broken" in text_of(page)
    assert decide(finance, "big", "accepted", form=loaded["big"]).status_code == 200
    assert states(night) == {"big": "accepted"}


def test_a_comment_is_never_held_back(night, site, finance):
    loaded = fields_of(finance.get("/finding?id=wrong"))
    decide(site.client("Risk"), "wrong", "resolved")
    page = decide(finance, "wrong", "", "On it.", loaded)
    assert "changed after your page was loaded" in text_of(page)
    assert night.sql("SELECT text FROM comments") == [("On it.",)]


def test_a_selection_is_decided_apart_from_what_another_person_took(night, site, finance):
    form = selection(finance.get("/"), "wrong", "big")
    decide(site.client("Risk"), "big", "", "", assign="Risk")
    page = decide(finance, None, "resolved", form=form)
    assert page.status_code == 409
    assert "Findings marked resolved: 1." in text_of(page)
    assert states(night) == {"wrong": "resolved"}
    assert decide(finance, None, "resolved", form=form | {"finding": []}).status_code == 400


def test_an_event_is_one_item_and_a_change_to_any_part_holds_it_back(support, start):
    support.settings = STRIPE_FOOTPRINT
    first, charge = support.pay_back()
    unreported = f"unreported:stripe:{support.pay_back(charge=charge)[0].id}"
    support.run([paid_back("twice", first)])
    site = start()
    finance = site.client("Finance")
    queue = finance.get("/")
    assert listed(queue) == ["twice"]
    support.cli("review", unreported, "--assign", "Risk", "--by", "Risk")
    assert decide(finance, None, "resolved", form=selection(queue, "twice")).status_code == 409
    assert "That includes 1 of the same event." in text_of(decide(finance, "twice", "resolved"))
    assert states(support) == {"twice": "resolved", unreported: "resolved"}


def test_a_whole_list_is_confirmed_first_and_leaves_out_what_arrived_since(support, start):
    support.pay_back()
    claims = [paid_back(f"c{n}", *support.pay_back(amount=4000), batch=n % 2) for n in range(120)]
    support.run(claims)
    finance = start().client("Finance")
    pages = [listed(finance.get(f"/?page={number}")) for number in (1, 2, 3, 99)]
    assert [len(page) for page in pages] == [50, 50, 20, 20]
    assert len({id for page in pages for id in page}) == 120
    form = fields_of(finance.get("/?field=batch%3D1")) | {"whole_list": "on"}
    support.run([paid_back("late", *support.pay_back(amount=4000), batch=1)])
    page = decide(finance, None, "accepted", form=form)
    assert "Findings that would be marked accepted: 60." in text_of(page)
    assert states(support) == {}
    page = finance.post("/review", data=fields_of(page))
    assert "Left out, as they changed after your page was loaded: 1." in text_of(page)
    assert listed(page) == ["late"]
    assert set(states(support)) == {f"c{n}" for n in range(1, 120, 2)}
