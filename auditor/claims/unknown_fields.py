"""Telling a row's harmless extra fields from misspellings of a field that it lacks."""

import re
from collections.abc import Mapping
from difflib import get_close_matches
from functools import lru_cache
from typing import Any
from unicodedata import normalize

from auditor.claims.field_map import given_params
from auditor.definition.check import Check
from auditor.model.claims import AgentReport

# Each field of a report, with the names that people mistakenly use for it.
FIELDS: dict[str, tuple[str, ...]] = dict.fromkeys(AgentReport.__struct_fields__, ()) | {
    "status": ("state", "outcome", "result", "success", "succeeded", "ok"),
    "rollback": ("rolled_back",),
}
del FIELDS["params"], FIELDS["traced"], FIELDS["twin_id"]
_ID_WORD = re.compile(r"_?(id|ids|sid|gid|uuid|no|nr|num|number|ref|reference|key|name|hash|#)\.?$")
_UNIT = re.compile(r"_?[(\[].*[)\]]$")
_FLAG_STARTS = ("is_", "has_", "dry_")
_AMOUNT_WORDS = {"amount", "amt", "sum"}


def other_fields(
    check: Check | None, fields: Mapping[str, Any], mapped: tuple[str, ...] = ()
) -> list[str]:
    """The row's extra fields. Raises `ValueError` if one seems to be a misspelling.

    `mapped` are the parameters that the row gives under the log's own names.
    """
    others, absent = _extra_and_missing(check, (*fields, *mapped))
    for name in others:
        if isinstance(fields[name], dict) and not absent.isdisjoint(fields[name]):
            raise _not_flat(name)
    return others


@lru_cache(256)
def absent_params(check: Check, names: tuple[str, ...]) -> list[str]:
    """The parameters that the row gives neither directly nor through an alternative."""
    given = given_params(check, names)
    return [name for name, param in check.params.items() if (param.instead_of or name) not in given]


@lru_cache(256)
def letters(name: str) -> str:
    return "".join(filter(str.isalnum, normalize("NFKC", name).casefold()))


def _not_flat(name: str) -> ValueError:
    return ValueError(f"a claim is flat: move the fields of {name!r} up a level")


@lru_cache(256)
def _extra_and_missing(check: Check | None, names: tuple[str, ...]) -> tuple[list[str], set[str]]:
    params = check.params if check else {}
    missing = absent_params(check, names) if check else []
    absent = {name: aliases for name, aliases in FIELDS.items() if name not in names}
    absent |= {name: tuple(params[name].mistaken_for) for name in missing}
    others = [name for name in names if name not in FIELDS and name not in params]
    for name in others:
        meant = (
            [field for field, aliases in absent.items() if name in aliases]
            or get_close_matches(name, absent, 1, 0.75)
            or [field for field in absent if _is_typo(letters(name), letters(field))]
            or [p for p in missing if _is_variant(name, p, params[p].type, absent[p])]
        )
        if meant:
            raise ValueError(
                f"unknown field {name!r}; if it is the {meant[0]}, name it so, or else say what it"
                " is in the check's setting fields"
            )
        if check and name in ("params", "parameters"):
            raise _not_flat(name)
    return others, set(missing)


def _is_variant(name: str, param: str, type: str, aliases: tuple[str, ...]) -> bool:
    """Whether the name is like `ticket_no`, `zendesk_ticket_id`, `args.ticket` or `comit`."""
    name = _UNIT.sub("", name.rpartition(".")[2] or name)
    stem = _ID_WORD.sub("", name)
    if type in ("money", "decimal") and not _AMOUNT_WORDS.isdisjoint(name.split("_")):
        return True
    if set(name.split("_")) <= {param, *aliases}:
        return True
    if name.endswith(f"_{param}") and not name.startswith(_FLAG_STARTS):
        return True
    return any(
        letters(known) in (letters(name), letters(stem))
        or (len(known) > 5 and _is_typo(letters(name), letters(known)))
        or (stem != name and stem.endswith(f"_{known}"))
        or (type in ("money", "decimal") and re.fullmatch(rf"{re.escape(known)}_[a-z]{{3}}", name))
        for known in (param, *aliases)
    )


def _is_typo(written: str, word: str) -> bool:
    """Whether they differ by at most one letter added, dropped or changed, or by two swapped."""
    same = next((i for i, (a, b) in enumerate(zip(written, word, strict=False)) if a != b), None)
    if same is None:
        return abs(len(written) - len(word)) <= 1 and len(word) > 2
    a, b = written[same:], word[same:]
    return len(word) > 2 and (a[1:] in (b, b[1:]) or a == b[1:] or a[1::-1] + a[2:] == b)
