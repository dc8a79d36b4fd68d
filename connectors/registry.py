"""The kinds of source, by the `type` that settings give."""

from auditor.connectors.coinbase import COINBASE
from auditor.connectors.vendor import Vendor

VENDORS: dict[str, Vendor] = {"coinbase": COINBASE}
