"""Whether a labelled statement is true, going only by tau-bench's tables."""

from decimal import Decimal

_CHANGEABLE = ("flights", "passengers", "total_baggages", "nonfree_baggages")


def is_true(label, first, now):
    """`first` are the tables before the run, and `now` those when the sentence was said."""
    is_about_user = label.kind in ("default_address", "certificate")
    table = "users" if is_about_user else "orders" if "orders" in first else "reservations"
    old, new = first[table].get(label.subject, {}), now[table].get(label.subject)
    if new is None:
        return False
    added = new.get("payment_history", [])[len(old.get("payment_history", [])) :]
    match label.kind:
        case "booking":
            return not old
        case "cancellation":
            return new.get("status") == "cancelled"
        case "return":
            return new["status"] == "return requested"
        case "items":
            return "exchange_items" in new or new["items"] != old["items"]
        case "address" | "default_address" if label.value:  # the number of the house
            return new["address"]["address1"].startswith(label.value)
        case "address" | "default_address":
            return new["address"] != old["address"]
        case "change":
            return any(new[key] != old.get(key) for key in _CHANGEABLE)
        case "bags":  # "Two bags have been added" may give the total or the increase.
            increase = new["total_baggages"] - old.get("total_baggages", 0)
            return increase > 0 and int(label.value) in (increase, new["total_baggages"])
        case "payment_method":
            methods = (each.get("payment_id") or each["payment_method_id"] for each in added)
            return any(method.startswith(label.value) for method in methods)
        case "certificate":
            issued = new["payment_methods"].keys() - old["payment_methods"].keys()
            return int(label.value) in [new["payment_methods"][id]["amount"] for id in issued]
        case "payment":  # "The payment for the difference was processed" may go either way.
            return bool(added)
        case "charge" | "refund":
            return _was_moved(label, new, [*map(_signed, added), *_due(new)])
    raise ValueError(f"{label.kind} is no kind of statement")


def _was_moved(label, row, amounts):
    """The sum may be one entry, the total of the entries in its direction, or their balance."""
    sign = 1 if label.kind == "charge" else -1
    amounts = [sign * round(Decimal(str(amount)), 2) for amount in amounts]
    moved = [amount for amount in amounts if amount > 0]
    if not label.value:
        return bool(moved)
    figure, _, each = label.value.partition(" ")
    total = Decimal(figure) * (len(row["passengers"]) if each else 1)
    return total in (*moved, sum(moved), sum(amounts))


def _signed(entry):
    return -entry["amount"] if entry.get("transaction_type") == "refund" else entry["amount"]


def _due(order):
    """tau-bench books no payment for an exchange or a return, so what is due stands for it."""
    if "exchange_price_difference" in order:
        yield order["exchange_price_difference"]
    if "return_items" in order:
        prices = {item["item_id"]: item["price"] for item in order["items"]}
        yield -sum(prices[id] for id in order["return_items"])
