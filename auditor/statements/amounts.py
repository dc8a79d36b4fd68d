"""Sums of money in a sentence, and which of them the sentence says was moved."""

import re
from decimal import Decimal

from msgspec import Struct

_CODES = "USD|USDC|EUR|GBP|CAD|AUD|NZD|CHF|JPY|INR|SEK|NOK|DKK|PLN|MXN|BRL|SGD|HKD|ZAR|CNY"
_NUMBER = r"\d{1,3}(?:[,.'\u202f]\d{3})+(?:[.,]\d{1,2})?(?!\d)|\d+(?:[.,]\d+)?"
_UNITS = rf"{_CODES}|dollars?|bucks|euros?|pounds?|yen"
_MONEY = re.compile(
    rf"(?i)(?:(?P<sign>(?:\b(?:US|CA?|AU?|NZ))?\$|[€£¥₹]|\b(?:{_CODES})) ?|(?<![\w.,#-]))"
    rf"(?P<number>{_NUMBER})(?P<scale>k\b)?(?: ?(?P<unit>(?:{_UNITS})\b|[€$£](?! ?\d)))?"
)
# A dollar, a pound or a yen sign alone could be one of several currencies.
_CURRENCIES = {"€": "EUR", "EURO": "EUR", "EUROS": "EUR", "£": "GBP", "₹": "INR", "US$": "USD"}
_CURRENCIES |= {"C$": "CAD", "CA$": "CAD", "A$": "AUD", "AU$": "AUD", "NZ$": "NZD"}
_CURRENCIES |= {code: code for code in _CODES.split("|")}
_OTHER_SUM = re.compile(
    r"(?i)(\b((of|from|on|for|against|to) (your|the|that|an?)( original| total| full)?|out of"
    r"|minus( the| an?)?|less( the| an?)?|including( the| an?)?|deducting( the| an?)?|plus( an?)?"
    r"|(fees?|price|balance|limit)( of| is| was| to|:)?( now)?|paid|leaving|instead of"
    r"|from|(?<=\d )to|at( about| roughly| around| approximately)?"
    r"|rather than|not( the)?)|@) $"
)
# "A refund for the $40" may give its sum or a price, and "for the full $40" gives its sum.
_REFUND_FOR = re.compile(
    r"(?i)\b(refund|credit)\w*( you| issued)? (of|for) (the|your|that)(?P<whole> full| total)? $"
)
_NAMES_A_THING = re.compile(
    r"(?i) ((?!for|on|to|from|of)\w+ )?(order|purchase|payment|item|each|per)\b"
)
_ROUGH = re.compile(r"(?i)(\b(about|around|roughly|approx\w*\.?|nearly|almost|up to|over) |~)$")
_IN_WORDS = re.compile(r"(?i)\b[a-z-]+(ty|teen|ten|ve|ed|nd) (dollars|euros|pounds)\b")


class Amount(Struct, frozen=True, gc=False):
    figure: Decimal
    currency: str | None  # None if the sentence leaves it open
    is_sure: bool = True  # whether it is surely the exact sum that was moved


def amounts_in(clause: str) -> list[Amount]:
    """It leaves out sums that are plainly something else, as in "$5 of your $80 order"."""
    amounts = []
    for match in _MONEY.finditer(clause):
        signs = [sign.upper() for sign in (match["unit"], match["sign"]) if sign]
        before, after = clause[: match.start()], clause[match.end() :]
        is_the_refund = re.match(r"(?i) (refund|credit)", after)
        refund_for = None if _NAMES_A_THING.match(after) else _REFUND_FOR.search(before)
        if not signs or (_OTHER_SUM.search(before) and not (is_the_refund or refund_for)):
            continue
        currency = next((_CURRENCIES[sign] for sign in signs if sign in _CURRENCIES), None)
        figure = figure_of(match["number"]) * (1000 if match["scale"] else 1)
        may_be_thousands = re.fullmatch(r"\d{1,3}\.\d{3}", match["number"])
        is_unsure = may_be_thousands or _ROUGH.search(before) or _NAMES_A_THING.match(after)
        may_be_price = refund_for and not refund_for["whole"]
        amounts.append(Amount(figure, currency, not (is_unsure or may_be_price)))
    sure = [amount for amount in amounts if amount.is_sure]
    return list(dict.fromkeys(sure or amounts))


def has_sum_in_words(clause: str) -> bool:
    return bool(_IN_WORDS.search(clause))


def figure_of(number: str) -> Decimal:
    """A comma before exactly three digits separates thousands, as it does in English."""
    digits = re.sub(r"['\u202f]|,(?=\d{3}(?!\d))", "", number)
    *whole, last = re.split(r"[.,]", digits)
    if len(whole) > 1 and len(last) == 3:
        return Decimal("".join([*whole, last]))
    return Decimal(f"{''.join(whole)}.{last}" if whole else last)
