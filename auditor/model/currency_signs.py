"""Amounts that are written with a currency's sign or code, such as $12.50 or 100,00 EUR."""

import re

from auditor.model.notation import AmbiguousPoint

_DOLLARS_AND_PESOS = (
    "USD AUD BBD BMD BND BSD BZD CAD FJD GYD HKD JMD KYD LRD NAD NZD SBD SGD SRD TTD TWD XCD"
    " ARS BRL CLP COP CUP DOP MXN UYU"
)
# Each sign, in capitals, with the currencies that it can stand for.
_SIGNS = {
    "$": _DOLLARS_AND_PESOS,
    "US$": "USD",
    "A$": "AUD",
    "AU$": "AUD",
    "C$": "CAD NIO",
    "CA$": "CAD",
    "HK$": "HKD",
    "MX$": "MXN",
    "NT$": "TWD",
    "NZ$": "NZD",
    "R$": "BRL",
    "S$": "SGD",
    "€": "EUR",
    "£": "GBP EGP FKP GIP SHP",
    "¥": "JPY CNY",
    "￥": "JPY CNY",
    "CN¥": "CNY",
    "JP¥": "JPY",
    "円": "JPY",
    "元": "CNY TWD",
    "₹": "INR",
    "RS": "INR LKR NPR PKR",
    "₩": "KRW",
    "₽": "RUB",
    "₺": "TRY",
    "₪": "ILS",
    "₫": "VND",
    "₱": "PHP",
    "₦": "NGN",
    "₴": "UAH",
    "฿": "THB",
    "₿": "BTC",
    "FR": "CHF",
    "FT": "HUF",
    "KČ": "CZK",
    "KR": "DKK ISK NOK SEK",
    "R": "ZAR",
    "RM": "MYR",
    "RP": "IDR",
    "ZŁ": "PLN",
}
_MARK = rf"(?:{'|'.join(map(re.escape, _SIGNS))}|[A-Z]{{3,5}})"
_MARKED = re.compile(
    rf"(?P<outer>[-+]?)(?:(?P<before>{_MARK})(?:\.\s|\s)?)?(?P<inner>[-+]?)"
    rf"(?P<number>\.?\d(?:[\d.,\s'\u2019]*\d)?)(?:\s?(?P<after>{_MARK})\.?)?",
    re.IGNORECASE,
)
_POINT_OR_GROUP = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")


def without_currency_sign(text: str, currency: str) -> str:
    """Return the number alone. Raises `ValueError` if a sign or code is another currency's."""
    found = _MARKED.fullmatch(text)
    marks = list(filter(None, found.group("before", "after"))) if found else []
    if not found or not marks:
        return text
    for mark in marks:
        if currency.upper() not in _SIGNS.get(mark.upper(), mark.upper()).split():
            if mark.islower() and mark.upper() not in _SIGNS:
                return text  # It may be any word, as in "about 12".
            raise ValueError(f"{text!r} is in {mark}, but the currency is {currency}")
    if found["number"].startswith(".") and (found["before"] or "").isalpha():
        return text  # The point in Rs.50 may end the abbreviation, or begin the number.
    number = found["outer"] + found["inner"] + found["number"]
    # Prices are seldom written with three decimals, so €1.234 may well be over a thousand.
    return AmbiguousPoint(number) if _POINT_OR_GROUP.fullmatch(number) else number
