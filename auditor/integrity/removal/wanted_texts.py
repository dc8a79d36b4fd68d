"""From the texts that a user gives, to those that are looked for. Some cannot be erased."""

from collections.abc import Iterator, Sequence

from msgspec import inspect

from auditor.config.catalogue import catalogue_for
from auditor.config.settings_file import SettingsFile
from auditor.connectors.base.pseudonyms import email_digest, phone_digest
from auditor.connectors.base.staff import employee_number_digest
from auditor.model.claims import AgentReport, Claim
from auditor.model.digests import DigestKey
from auditor.model.erasure import MIN_DIGITS, Eraser, folded
from auditor.model.errors import UsageError
from auditor.model.findings import Finding, Review
from auditor.model.summary import Summary
from auditor.store.database import to_json
from auditor.store.runs import Source
from auditor.store.schema import scripts
from auditor.traces.steps import Step

_MIN_BYTES = 3  # which lets a name be one Chinese character


def check_erasable(texts: Sequence[str], settings: SettingsFile) -> None:
    own_words = list(_own_words(settings))
    for text in texts:
        letters = folded(text)
        if len(letters.encode()) < _MIN_BYTES or (letters.isdigit() and len(letters) < MIN_DIGITS):
            raise UsageError(
                f"{text!r} is too short to be one person's; give at least {_MIN_BYTES} letters, or"
                f" {MIN_DIGITS} digits"
            )
        erase = Eraser([len(letters)], {letters: 1}.get, lambda _: "")
        if erase(written := to_json(settings.data)) != written:
            raise UsageError(f"{text!r} is in {settings.path}; take it out of there first")
        if any(erase(words) != words for words in own_words):
            raise UsageError(
                f"{text!r} is also a word of the auditor's own or of a check's, which must stay;"
                " give more of it, such as a whole name, or take it out of your check"
            )


def _own_words(settings: SettingsFile) -> Iterator[str]:
    """The names of fields and rules, and the fixed values, without which rows cannot be read."""
    catalogue = catalogue_for(settings)
    stored = (AgentReport, Claim, Finding, Review, Summary, Source, Step)
    yield repr(inspect.multi_type_info((*stored, *catalogue.types.values())))
    yield from (to_json(check.document) for check in catalogue.checks.values())
    yield " ".join([*catalogue.vendors, *catalogue.types])
    yield from scripts()


def with_digests(texts: Sequence[str], key: DigestKey) -> set[str]:
    """The folded texts, and the digests that stand for them in vendors' records."""
    digests: list[str | None] = []
    for text in map(str.strip, texts):
        digests += email_digest(text), employee_number_digest(text)
        if folded(text).isdigit():
            digests.append(phone_digest(f"+{folded(text)}"))
    keyed = (key.keyed(digest).partition(":")[2] for digest in digests if digest)
    return set(map(folded, (*texts, *keyed)))
