"""Finding actions by a word, by an id in their claim or evidence, or by an extra field."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import reduce
from operator import and_

from auditor.model.values import plain_number
from auditor.store.database import Database, json_list, to_json
from auditor.store.filters import NOT_PASS, OF_FINDING, FindingFilter

_AMOUNT = re.compile(r"[$€£¥]?((?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?)[$€£¥]?")
_REPORTS = "ledger INDEXED BY ledger_by_action"
_IN_REPORT = "(instr(report, ?) OR instr(extra, ?))"
_CITES = "(instr(rules, ?) OR instr(rules, ?))"
# The actions that are matched to a record with an id, or with that id among its keys. Each
# stream's few kinds of key are listed first, so that the id is looked up in the index.
_MATCHED = """
WITH RECURSIVE kinds (stream, key) AS (
    SELECT id, '' FROM streams UNION ALL
    SELECT stream, (SELECT min(key) FROM record_keys k WHERE k.stream = kinds.stream
        AND k.key > kinds.key) FROM kinds WHERE key IS NOT NULL
)
SELECT DISTINCT action FROM backing WHERE record IN (
    SELECT row FROM streams CROSS JOIN records ON stream = streams.id AND records.id = ?
    UNION ALL SELECT record FROM kinds CROSS JOIN record_keys USING (stream, key) WHERE value = ?
)
"""
AS_TEXT = "iif(type IN ('true', 'false'), type, CAST(value AS TEXT))"  # of a row of json_each
# A finding's value of the extra field whose name is the parameter, from its latest report.
FIELD_VALUE = (
    f"coalesce((SELECT {AS_TEXT}"
    f" FROM {_REPORTS}, json_each(extra) WHERE {OF_FINDING} AND key = ? AND value IS NOT NULL"
    " ORDER BY ledger.id DESC LIMIT 1), '')"
)


def with_field(name: str, values: Sequence[str]) -> FindingFilter:
    """An empty value chooses the findings whose reports lack the field."""
    where = f"{FIELD_VALUE} IN (SELECT value FROM json_each(?))"
    return FindingFilter(where, (name, json_list(values)), costly=True)


def with_words(words: Sequence[str]) -> FindingFilter:
    if not words:
        return FindingFilter()
    each = reduce(and_, map(_with_word, words))
    rows = f"SELECT rowid FROM findings WHERE {each.where}"
    return FindingFilter(f"findings.rowid IN ({rows})", each.values, costly=True)


def _with_word(word: str) -> FindingFilter:
    """Any finding is found by the whole id of its action, its subject or a record matched to it.

    All but PASS are also found by their amount, a part of their text, or a whole value in their
    claim or evidence. So a search reads no passing finding, however many there are.
    """
    pattern = "%" + re.sub(r"[%_\\]", r"\\\g<0>", word) + "%"
    pattern = pattern.replace("\0", "\ufffd")  # LIKE would stop at a NUL, and so match everything.
    columns = ("action_id", "agent", "check_name", "subject", "headline", "currency", "assignee")
    text = " || ' ' || ".join(f"coalesce({column}, '')" for column in columns)
    cites = (
        "EXISTS (SELECT 1 FROM actions CROSS JOIN worded_history h ON h.id = judgement"
        f" WHERE {OF_FINDING} AND {_CITES})"
    )
    reports = f"EXISTS (SELECT 1 FROM {_REPORTS} WHERE {OF_FINDING} AND {_IN_REPORT})"
    by_id = (
        "SELECT rowid FROM findings WHERE action_id = ? OR subject = ? UNION ALL"
        " SELECT findings.rowid FROM actions CROSS JOIN findings USING (action_id, agent)"
        f" WHERE id IN ({_MATCHED})"
    )
    by_text = f"{text} LIKE ? ESCAPE '\\' OR amount = ? OR {reports} OR {cites}"
    quoted = to_json(word)
    values = (word, word, word, word, pattern, amount_in(word), quoted, quoted, *_as_cited(word))
    return FindingFilter(f"rowid IN ({by_id}) OR ({NOT_PASS.where} AND ({by_text}))", values)


def amount_in(word: str) -> str | None:
    """The amount as the findings table has it: $1,500.00 is 1500."""
    found = _AMOUNT.fullmatch(word)
    return plain_number(Decimal(found[1].replace(",", ""))) if found else None


def _as_cited(record_id: str) -> tuple[str, str]:
    """How a citation, SOURCE:NOUN:ID, ends in a row of `history`: a whole one, and a short one."""
    end = ":" + to_json(record_id)[1:]
    return end, to_json(end)[1:-1]


def actions_with_id(db: Database, id: str) -> Iterator[Sequence[int]]:
    """The keys of the actions that have this id in one place after another, the quickest first:
    in a matched record, in a report, and in the evidence of a rule.
    """
    yield db.column(_MATCHED, id, id)
    reports = f"SELECT action_id, agent FROM ledger WHERE {_IN_REPORT}"
    sql = f"SELECT id FROM actions WHERE (action_id, agent) IN ({reports})"
    yield db.column(sql, to_json(id), to_json(id))
    yield db.column(f"SELECT DISTINCT action FROM history WHERE {_CITES}", *_as_cited(id))
