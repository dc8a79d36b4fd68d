"""Coinbase Advanced Trade."""

from auditor.connectors.records.exchange import Fill, Order
from auditor.connectors.vendor import Access, SourceOptions, Variable, Vendor
from auditor.model.reading import Connector

PREFIX = "/api/v3/brokerage"
KEY_FILE_VARIABLE = "COINBASE_KEY_FILE"


class CoinbaseOptions(SourceOptions):
    base_url: str = "https://api.coinbase.com"
    api_key_env: Variable = "COINBASE_API_KEY"
    api_secret_env: Variable = "COINBASE_API_SECRET"
    key_file: str | None = None
    portfolio: str | None = None


def _connect(options: CoinbaseOptions, access: Access) -> Connector:
    from auditor.connectors.coinbase.connector import Coinbase  # loads the SDK

    return Coinbase(options, access)


COINBASE = Vendor(
    serves=(Order, Fill),
    options=CoinbaseOptions,
    reads=(f"GET {PREFIX}/(key_permissions|orders/historical/(batch|fills|[0-9a-f-]{{36}}))",),
    variables=("COINBASE_API_KEY", "COINBASE_API_SECRET", KEY_FILE_VARIABLE),
    footprint_fields={"client_order_id": ".+", "product": "[A-Z0-9-]+", "side": "BUY|SELL"},
    setup=f"set COINBASE_API_KEY and COINBASE_API_SECRET, or {KEY_FILE_VARIABLE}",
    connect=_connect,
)
