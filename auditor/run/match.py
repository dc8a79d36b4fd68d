"""Matching in a run, which also finds each action's account and tests that it is the right one."""

from auditor.matching.matcher import Matcher
from auditor.run.session import Session
from auditor.run.wake import wake_affected
from auditor.run.wrong_account import reject_wrong_accounts
from auditor.store.actions import ActionKeys

_MOST_WAKINGS = 4  # Each repeats the matching, so a longer chain of rivals wakes every action.


def match_awake(session: Session) -> Matcher:
    """Match the actions that are awake, and the others that a change may bear on."""
    reaches, wakings = 1, 0
    while True:
        asleep = session.schedule.count()
        matcher = Matcher(session.match_context, session.actions.awake(), reaches=reaches)
        matcher.match()
        wake_affected(session)
        if session.schedule.count() < asleep:
            wakings += 1
            if wakings > _MOST_WAKINGS:
                session.schedule.wake_all()
        elif not matcher.reopened and not _any_changes_account(session):
            return matcher
        if matcher.reopened:  # they must compete too, and a long chain is followed in growing steps
            reaches *= 2


def match_one(session: Session, key: int, rivals: ActionKeys) -> None:
    keys = list(dict.fromkeys([*rivals, key]))
    matcher = Matcher(session.match_context, keys, only=key)
    matcher.match()
    while _any_changes_account(session, keys):
        matcher.match()


def _any_changes_account(session: Session, only: ActionKeys | None = None) -> bool:
    """A source is only taken for the wrong account once every action is in its likeliest."""
    keys = only or session.actions.awake()
    if session.account_search.move_unmatched(keys):
        return True
    return reject_wrong_accounts(session, only) and session.account_search.move_unmatched(keys)
