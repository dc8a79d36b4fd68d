"""Whether a run sends notifications. The code that sends them is imported only if it does."""

from contextlib import AbstractContextManager, nullcontext

from auditor.run.session import RunSetup, Session


def with_notifications(
    session: Session, setup: RunSetup, *, heartbeat: bool
) -> AbstractContextManager[None]:
    webhook = session.settings.webhook
    if webhook is None or setup.replay:
        return nullcontext()
    from auditor.notifications.send import Notifier

    notifier = Notifier(session.db, webhook, setup.host.environ, session.now, setup.tell)
    return notifier.around_run(session.run_id, session.summary, heartbeat=heartbeat)
