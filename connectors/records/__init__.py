"""The vendor-neutral record types that checks select from."""

from auditor.connectors.records.exchange import Fill, Order
from auditor.model.records import Record

CATALOGUE: dict[str, type[Record]] = {type.type_name: type for type in (Order, Fill)}
