"""The links that version 0.1.0 wrote hold the keys of rows, which may hold a person's name."""

import pytest

from auditor.store import links
from auditor.store.chain import pack
from tests.store.test_format_1 import FACTS, KEY, LATER, Old

TEXT = "first-try"


@pytest.fixture(params=["encrypted", "plain"])
def old(request, tmp_path, monkeypatch):
    if request.param == "plain":  # as when a database holds no digest of a contact
        monkeypatch.setattr("auditor.store.digest_migration.key_old_digests", lambda *_: False)
    with Old(tmp_path) as harness:
        harness.restore()
        harness.migrate()
        [(harness.head,)] = harness.sql("SELECT hash FROM chain ORDER BY id DESC LIMIT 1")
        yield harness


def plain_links(old):
    secret = KEY.read_text().strip() if KEY.exists() else None
    rows = old.sql("SELECT id, run_id, changes, hash, signature FROM chain")
    return [links.Link(*row).decrypted(secret) for row in rows]


def erase(old):
    result = old.cli("erase", TEXT, "--reason", "asked", "--yes", now=LATER)
    assert result.code == 0, result.err


def test_a_key_is_erased_and_every_earlier_head_still_verifies(old):
    assert any(TEXT.encode() in link.changes for link in plain_links(old))
    erase(old)
    assert not any(TEXT.encode() in link.changes for link in plain_links(old))
    assert TEXT.encode() not in old.stored_bytes()
    for head in (*FACTS["heads"], old.head):
        result = old.cli("verify", "--head", head)
        assert result.code == 0, result.out
        assert ("An erasure took keys out of chain row" in result.out) == (head != old.head)
    old.prove()


def test_pruning_leaves_every_earlier_head_sound(old):
    assert "Findings: 4" in old.cli("prune", "--before", "1d", "--yes", now=LATER).out
    for head in FACTS["heads"]:
        assert old.cli("verify", "--head", head).code == 0
    old.prove()


def test_a_link_that_lost_its_keys_cannot_be_edited_further(old):
    erase(old)
    link = next(each for each in plain_links(old) if each.is_format_1)
    changes = links.contents_of(link).changes
    changes.tables.popitem()
    [(stored,)] = old.sql("SELECT changes FROM chain WHERE id = ?", link.id)
    edited = pack(changes)
    if stored != link.changes:
        edited = links.encrypt(edited, KEY.read_text().strip())
    old.sql("UPDATE chain SET changes = ? WHERE id = ?", edited, link.id)
    assert "The links before chain row" in old.cli("verify", "--head", old.head).out


def test_a_later_link_cannot_pass_for_one_that_lost_its_keys(night):
    night.cli("erase", "Zoë Quill", "--reason", "asked", "--yes")
    link = plain_links(night)[0]
    changes = links.contents_of(link).changes
    changes.format_1 = True
    night.sql("UPDATE chain SET changes = ? WHERE id = ?", pack(changes), link.id)
    assert "Chain row 1 was edited" in night.cli("verify").out
