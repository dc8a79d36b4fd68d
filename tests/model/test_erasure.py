import json
import unicodedata

import pytest

from auditor.model.erasure import Eraser, folded, may_hold


def erased(text, *erasures):
    numbers = {folded(each): number for number, each in enumerate(erasures, 1)}
    result = Eraser(set(map(len, numbers)), numbers.get, lambda _: "x")(text)
    assert result == text or may_hold(text, numbers)
    return result.replace("[erased-x]", "#")


@pytest.mark.parametrize(
    ("wanted", "text", "left"),
    [
        ("Ann Lee", "for ANN LEE, ann.lee and AnnLee", "for #, # and #"),
        ("Ann Lee", "Ann\n  Lee's refund_ann_lee_2", "#'s refund_#_2"),
        ("Ann Lee", "Joann Lee and Ann Leeds", "Joann Lee and Ann Leeds"),
        ("José Muñoz", unicodedata.normalize("NFD", "to José Muñoz."), "to #."),
        ("José Muñoz", "JOSE MUNOZ", "#"),
        ("José Muñoz", r"got {\"name\": \"Jos\u00e9 Mu\u00f1oz\"", r"got {\"name\": \"#\""),
        ("José Muñoz", "?q=Jos%C3%A9%20Mu%C3%B1oz&x=Jos&eacute; Mu&#241;oz", "?q=#&x=#"),
        ("Strauß", "STRAUSS", "#"),
        ("Yılmaz", "YILMAZ", "#"),  # noqa: RUF001
        ("ann@example.com", "<\uff41nn@Example.com> ann%40example.com", "<#> #"),
        ("ann@example.com", "an\u200bn@example.com", "#"),
        ("nancy", r"CORP\nancy", "CORP\\#"),
        ("Ann Lee", r"said\nAnn\nLee", r"said\n#"),
        ("山田太郎", "返金は山田 太郎様へ", "返金は#様へ"),
        ("김민수", unicodedata.normalize("NFD", "김민수") + "님", "#님"),
        ("राम शर्मा", "राम शर्मा, रमा शर्मा", "#, रमा शर्मा"),
        ("415 555 0142", "call (415) 555-0142", "call (#"),
        ("1234567", "12345.67", "12345.67"),
        ("zq@people.test", "next=%3Fto%3Dzq%2540people.test", "next=%3Fto%3D#"),
        ("Zoë Quill", "Zo%25C3%25AB%2520Quill", "#"),
        ("Zoë Quill", "Zoë&amp;nbsp;Quill", "#"),
        ("Zoë Quill", r"b'Zo\xc3\xab Quill'", "b'#'"),
        ("Zoë Quill", r"Zo\xeb Quill, Zo%EB+Quill", "#, #"),
        ("Søren Łukasz", "soren.lukasz", "#"),
    ],
)
def test_a_text_is_found_however_it_is_written(wanted, text, left):
    assert erased(text, wanted) == left


def test_json_stays_valid_at_every_depth():
    inner = json.dumps({"Zoë Lee": ['"Zoë Lee"', "Zoë", "Lee"], "phone": 4155550142})
    outer = json.loads(erased(json.dumps({"detail": inner}), "Zoë Lee", "415-555-0142"))
    assert json.loads(outer["detail"]) == {"#": ['"#"', "Zoë", "Lee"], "phone": "#"}


def test_erasures_are_made_in_their_order():
    assert erased("ann.lee@example.com", "Ann Lee", "ann.lee@example.com") == "#@example.com"
    assert erased("ann.lee@example.com", "ann.lee@example.com", "Ann Lee") == "#"


@pytest.mark.parametrize("text", ['{"a": "\\ud800 Ann Lee"}', "[" * 5000 + "Ann Lee", "{Ann Lee"])
def test_text_that_only_looks_like_json_is_searched_as_prose(text):
    assert erased(text, "Ann Lee") == text.replace("Ann Lee", "#")
