"""Reading one field of a record from the rows of a user's own system."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from itertools import chain
from typing import Annotated, Any, Literal, get_args, get_origin
from zoneinfo import ZoneInfo

from pydantic import BeforeValidator, Field

from auditor.connectors.base import pseudonyms
from auditor.connectors.base.list_cells import whole_list
from auditor.connectors.base.row_filter import FLAGS
from auditor.connectors.vendor import SourceOptions
from auditor.model.currency_signs import without_currency_sign
from auditor.model.notation import AmbiguousPoint, DateOrder, DecimalMark, Notation, Numeral
from auditor.model.parsing import in_utc, parse_number, parse_time, with_leading_minus
from auditor.model.records import plain_types
from auditor.model.time import parse_duration
from auditor.model.validation import StrictModel
from auditor.model.values import EXACT, Money, format_value, join_some, without_float_noise
from auditor.rows import listed, texts_at
from auditor.rows.fields import at_path, texts_of

_DIGESTS: dict[str, Callable[[str], str | None]] = {
    "email": pseudonyms.email_digest,
    "phone": pseudonyms.phone_digest,
    "order": pseudonyms.order_digest,
}
BY_SOURCE = Notation(set_by="source")
_SAMPLE_TIME = datetime(2001, 2, 3, 16, 35, tzinfo=UTC)
_ROUNDED_NUMBER = re.compile(r"\d[.,]\d+[Ee]\+\d\d")


class FieldSpec(StrictModel):
    paths: Annotated[list[str], BeforeValidator(listed)] = Field(default=[], alias="from")
    value: str | bool | int | Decimal | None = None
    values: dict[str, str | bool] | None = None
    currency: str | None = None
    currency_from: str | None = None
    decimals: int = Field(default=0, ge=0, le=30)
    optional: bool = False
    negate: bool = False
    format: str | None = None
    separator: str | None = None
    digest: Literal["email", "phone", "order"] | None = None


class MappedOptions(SourceOptions):
    """How a user's own system writes its times and numbers."""

    timezone: ZoneInfo | None = None
    date_order: DateOrder | None = None
    decimal_mark: DecimalMark | None = None


def _has_minute_precision(format: str) -> bool:
    try:
        read = datetime.strptime(_SAMPLE_TIME.strftime(format), format)  # noqa: DTZ007
    except (ValueError, re.error):
        return False
    return read.replace(tzinfo=UTC) == _SAMPLE_TIME


class MappedField:
    def __init__(self, name: str, annotation: Any, spec: FieldSpec, options: MappedOptions) -> None:
        self.name, self.spec, self._zone = name, spec, options.timezone
        notation = Notation(options.date_order, options.decimal_mark, "source")
        # A constant or a translated value comes from the settings, not in the export's notation.
        self._from_source = bool(spec.paths) and spec.values is None
        self._notation = notation if self._from_source else BY_SOURCE
        self.kinds = list(plain_types(annotation))
        self.kind = self.kinds[0]
        self.many = any(get_origin(a) is tuple for a in (annotation, *get_args(annotation)))
        self._choices = get_args(self.kind)
        self._translations = {key.casefold(): value for key, value in (spec.values or {}).items()}
        if bool(spec.paths) == (spec.value is not None):
            raise ValueError(f"fields.{name}: give from, or else a value")
        if get_origin(annotation) is Mapping:
            raise ValueError(f"fields.{name}: this field cannot be mapped")
        if spec.separator is not None and not self.many:
            raise ValueError(f"fields.{name}: only a list takes a separator")
        if self.kind is Money and bool(spec.currency) == bool(spec.currency_from):
            raise ValueError(f"fields.{name}: money needs either currency or currency_from")
        if name in ("at", "updated_at") and spec.format and not _has_minute_precision(spec.format):
            raise ValueError(
                f"fields.{name}: its format must give the date, the hour and the minute, as records"
                " are matched to claims by their time; map a column that has the time of day"
            )
        try:
            for constant in (*self._translations.values(), spec.value):
                if constant is not None:
                    self._convert(str(constant), None)
        except ValueError as error:
            raise ValueError(f"fields.{name}: {error}") from None

    def read(self, rows: Sequence[Any]) -> Any:
        """Read the rows of one record. A row that leaves the field empty agrees with any other."""
        if len(rows) == 1:
            return self._read(rows[0])
        distinct_rows = {repr(row): row for row in rows}.values()  # Exports may overlap.
        filled = [row for row in distinct_rows if self._texts(row)] or rows[:1]
        values = [self._read(row) for row in filled]
        if self.many:
            return tuple(chain.from_iterable(values))
        if len(distinct := list(dict.fromkeys(values))) > 1:
            shown = join_some([format_value(value, exact=True) for value in distinct], 3)
            raise ValueError(f"the rows with its id differ, giving {shown}")
        return values[0]

    def has_repeated_member(self, rows: Sequence[Any]) -> bool:
        """Whether a row that gives one member of this list is there twice, cell for cell."""
        paths = self.spec.paths
        if not self.many or len(rows) == 1 or len(paths) != 1:
            return False
        filled = (row for row in rows if self._texts(row))
        single = [repr(row) for row in filled if self._whole_list(row, paths[0]) is None]
        return len(set(single)) < len(single)

    def _read(self, row: Any) -> Any:
        spec = self.spec
        texts = self._texts(row) if spec.paths else [str(spec.value)]
        if spec.values is not None:
            if not texts and "" in self._translations:
                texts = [""]
            texts = [self._translated(text) for text in texts]
        values = [self._convert(text, row) for text in texts]
        # An empty value is an error by default, or a mistyped path would silently disable rules.
        may_be_empty = self.many or type(None) in self.kinds
        if not values and not may_be_empty:
            raise ValueError("it is empty")
        if not values and not spec.optional:
            raise ValueError("it is empty; if that is normal, map it with optional = true")
        if self.many:
            return tuple(filter(None, values))  # Two of one item are not the same as one.
        # Equal amounts are not merged, because two line items of 10 do not make an amount of 10.
        if len(values if self.kind in (Money, Decimal) else set(values)) > 1:
            raise ValueError(f"it holds {len(values)} values, where one is needed")
        return values[0] if values else None

    def _texts(self, row: Any) -> list[str]:
        if self.many:
            return [text for path in self.spec.paths for text in self._members(row, path)]
        return next(filter(None, (list(texts_at(row, [path])) for path in self.spec.paths)), [])

    def _members(self, row: Any, path: str) -> Iterator[str]:
        whole = self._whole_list(row, path)
        return texts_at(row, [path]) if whole is None else texts_of(whole)

    def _whole_list(self, row: Any, path: str) -> list[Any] | None:
        cell = at_path(row, path)
        is_one_word = isinstance(cell, str) and cell.strip().casefold() in self._translations
        return None if is_one_word else whole_list(cell, self.spec.separator)

    def _translated(self, text: str) -> str:
        if text.casefold() not in self._translations:
            raise ValueError(f"{text!r} is not among its values in the settings")
        return str(self._translations[text.casefold()])

    def _convert(self, text: str, row: Any) -> Any:
        kind, spec = self.kind, self.spec
        if self._choices and text.casefold() not in self._choices:
            raise ValueError(f"{text!r} is not one of {', '.join(self._choices)}")
        if kind is Money:
            currency = self._currency(row)
            number = without_currency_sign(with_leading_minus(text), currency)
            return Money(self._number(number), currency)
        if kind is Decimal:
            return self._number(with_leading_minus(text))
        if kind is datetime and spec.format:
            time = datetime.strptime(text, spec.format)  # noqa: DTZ007
            return in_utc(time, text, self._zone, self._notation)
        if kind is datetime:
            return parse_time(text, self._zone, self._notation)
        if kind is timedelta:
            return parse_duration(text)
        if kind is bool and text.casefold() not in FLAGS:
            raise ValueError(f"{text!r} is neither yes nor no; give its values in the settings")
        if kind is bool:
            return FLAGS[text.casefold()]
        if _ROUNDED_NUMBER.fullmatch(text):
            raise ValueError(f"{text} is a long number that has lost digits; export it as text")
        if spec.digest:
            return _DIGESTS[spec.digest](text)
        return text.casefold() if self._choices else str(text)

    def _number(self, text: str) -> Decimal:
        unsigned = type(text)(text.removeprefix("-"))  # The subclass of str tells how to parse it.
        if text[-4:-3] == "." and self._from_source and not isinstance(text, Numeral):
            unsigned = AmbiguousPoint(unsigned)  # The point in 5.000 may be a thousands separator.
        number = without_float_noise(parse_number(unsigned, self._notation))
        amount = number.scaleb(-self.spec.decimals, EXACT)
        return amount.copy_negate() if text.startswith("-") != self.spec.negate else amount

    def _currency(self, row: Any) -> str:
        codes = [self.spec.currency] if self.spec.currency else []
        codes = codes or list(texts_at(row, [self.spec.currency_from or ""]))
        code = ", ".join(dict.fromkeys(map(str.upper, codes)))
        if row is not None and not re.fullmatch(r"[A-Za-z0-9]{2,12}", code):
            raise ValueError(f"{code!r} is not the code of a currency")
        return code
