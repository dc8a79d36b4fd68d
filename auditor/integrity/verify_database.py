"""`auditor verify`, for a database."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import msgspec

from auditor.integrity.after_head import AfterHead
from auditor.integrity.signatures import PublicKey
from auditor.integrity.verify_chain import Verification
from auditor.model.values import counted
from auditor.store import chain
from auditor.store.database import Database, snapshot
from auditor.store.digest_key import KeyFile

ONLY_NEW = (
    "Only what is new was verified. Earlier rows were counted but not read, so an edit of one of"
    " them would be missed."
)


class VerifyResult(msgspec.Struct):
    problems: list[str]
    notes: list[str] = []  # what the verification proved, and what it did not
    after_head: AfterHead | None = None
    only_new: bool = False  # whether the rows up to the head were taken to be sound


def verify_database(
    path: Path, head: str | None, public_key: PublicKey | None, limit: int, only_new: bool = False
) -> VerifyResult:
    """Stop after `limit` problems."""
    with closing(snapshot(path)) as db:
        key_file = KeyFile(path)
        verification = Verification(db, head, key_file, public_key, only_new)
        if problems := verification.problems(limit):
            return VerifyResult(problems, only_new=verification.only_new)
        if not chain.head(db):
            return VerifyResult([], ["The database is empty, so there is nothing to verify."])
        after = verification.after_head
        notes = [f"Sound, up to the head {head or chain.head(db)}."]
        if verification.only_new:
            notes = [f"Sound in what came after the head {head}.", ONLY_NEW]
        elif only_new:
            notes.append("Everything was verified, as that head is from auditor 0.1.0.")
        if after is None:
            notes.append("With --head, a cut or rewritten chain would be caught too.")
        elif after.links:
            notes += _describe_later_links(after, chain.head(db))
        else:
            notes.append("Nothing came after that head.")
        if verification.from_baseline:
            notes.append(
                "The links from before the migration to format 2 were not checked. That takes the"
                f" digest key that was in use then, in {key_file.places}."
            )
        if verification.last_rewritten and head and not head.endswith(chain.FORMAT_2_ENDING):
            notes.append(
                f"An erasure took keys out of chain row {verification.last_rewritten}, which"
                " auditor 0.1.0 wrote. Up to that row, only a head from after the upgrade shows"
                " that nothing else was changed."
            )
        notes += _describe_signatures(db, verification)
        return VerifyResult([], notes, after, verification.only_new)


def _describe_later_links(after: AfterHead, last_head: str) -> Iterator[str]:
    yield (
        f"That head does not vouch for what came after it, up to {last_head}."
        f" Links: {after.links:,}. Runs: {after.runs:,}. Reports: {after.reports:,}."
        f" New findings: {after.new_findings:,}. Changed verdicts:"
        f" {len(after.changed_verdicts):,}. Reviews: {len(after.reviews):,}."
    )
    for change in after.changed_verdicts:
        now = change.now or "withdrawn"
        yield f"  {change.action_id} ({change.agent}) was {change.was}, and is now {now}."
    for review in after.reviews:
        decided = f"was reviewed as {review.decision} by {review.by}"
        yield f"  {review.action_id} ({review.agent}) {decided}."
    for removal in after.removals:
        done = "erased some text"
        if removal.kind == "prune":
            done = f"pruned {counted(removal.removed_judgements, 'judgement')}"
        yield f"  At {removal.at}, {removal.by} {done}: {removal.reason}"
    for finding in after.rewritten:
        now = finding.verdict or "withdrawn"
        yield f"  {finding.action_id} ({finding.agent}) was rewritten by an erasure, and is {now}."


def _describe_signatures(db: Database, verification: Verification) -> Iterator[str]:
    if not verification.first_signed:
        if chain.is_signed(db):
            yield "Its runs are signed; give --public-key to check the signatures."
        return
    if earlier := verification.judgements_before_signing:
        yield (
            f"That key has signed every verdict since chain row {verification.first_signed}."
            f" Earlier judgements, which it shows only to be unchanged since then: {earlier:,}."
        )
    else:
        yield "That key signed every verdict."
    if verification.unsigned:
        yield (
            f"Links that it did not sign: {verification.unsigned:,}. They hold what the server"
            " and reviewers wrote, and change no verdict or record."
        )
