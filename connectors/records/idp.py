"""The `idp` role: who was given which group in an identity provider, and for how long."""

from datetime import datetime, timedelta
from typing import ClassVar, Final, Literal

from auditor.model.records import Record
from auditor.model.time import NO_END
from auditor.model.values import Unknown


class Named(Record, frozen=True, kw_only=True):
    keys: ClassVar[tuple[str, ...]] = ("names",)
    labels: ClassVar[dict[str, str]] = {"names": "the id or name"}

    names: tuple[str, ...] = ()  # only the names that claims have used for it


class User(Named, frozen=True, kw_only=True):
    type_name: ClassVar[str] = "idp.user"

    # Its id, and digests of its e-mail address, login and employee number.
    identities: tuple[str, ...]


class Group(Named, frozen=True, kw_only=True):
    type_name: ClassVar[str] = "idp.group"


class Grant(Record, frozen=True, kw_only=True):
    """A user was added to a group."""

    type_name: ClassVar[str] = "idp.grant"
    keys: ClassVar[tuple[str, ...]] = ("user",)
    labels: ClassVar[dict[str, str]] = {"group_names": "group"}

    user: str
    group: str
    group_name: str | Unknown  # at the time
    actor: str | Unknown  # who added the user, or else asked for it
    token: str | None = None  # the id of the API token that the actor used
    request: str | Unknown | None = None  # the access request that it carries out
    automatic: bool = False  # made by the identity provider itself, as by a group rule

    @property
    def group_names(self) -> tuple[str, ...] | Unknown:
        name = self.group_name
        return name if isinstance(name, Unknown) else (name, self.group)

    @property
    def group_words(self) -> tuple[str, ...] | Unknown:
        """The group's names in lower case, to compare with what people type."""
        names = self.group_names
        return names if isinstance(names, Unknown) else tuple(map(str.casefold, names))

    @property
    def attributed(self) -> bool | Unknown:
        """Whether a person or a program made the grant, rather than the provider itself."""
        return self.actor if isinstance(self.actor, Unknown) else not self.automatic

    @property
    def original(self) -> bool:
        """False for a second record of one grant."""
        return not self.parent

    def is_immutable(self) -> bool:
        return not isinstance(self.request, Unknown)

    def describe(self) -> str:
        group = self.group if isinstance(self.group_name, Unknown) else self.group_name
        return f"grant of {group} to the user {self.user}"

    def progress(self) -> str:
        return "on record"


# A default is left out of a stored record only if it is the same object, so equal text would make
# an unchanged record look changed.
NOT_MISSED: Final = "not missed"


class Membership(Record, frozen=True, kw_only=True):
    """What became of the grant with the same id."""

    type_name: ClassVar[str] = "idp.membership"
    labels: ClassVar[dict[str, str]] = {"expiry": "scheduled end"}

    duration: timedelta | Unknown  # as granted; NO_END if it does not expire
    expires: datetime | None = None
    # "missed" if the scheduled removal failed and the access continued.
    expiry: Literal["not missed", "missed"] | Unknown = NOT_MISSED
    # The time until it ended, or else until it is due to end. None if there is neither.
    length: timedelta | Unknown | None = None
    ended_by: str | None = None  # how it ended, in a few words
    followed_until: datetime  # If `length` is unknown, any end before this time has been seen.

    @property
    def stood_for(self) -> timedelta | Unknown:
        return NO_END if self.length is None else self.length

    def describe(self) -> str:
        return "same access was given"


class Removal(Record, frozen=True, kw_only=True):
    """The end of a membership, including by the deletion of the user or the group."""

    type_name: ClassVar[str] = "idp.removal"
    keys: ClassVar[tuple[str, ...]] = ("grant",)

    grant: str
    how: str
    scheduled: bool | Unknown

    def describe(self) -> str:
        return self.how
