"""The JSON that Coinbase sends for an order and for a fill."""

import hashlib
from datetime import UTC, timedelta
from decimal import ROUND_DOWN, Decimal, localcontext

from .orders import EXACT, ZERO

ABSENT = object()
_FINEST = Decimal("1e-16")
_LIFETIME = timedelta(days=30)


def overlay(body, overrides):
    if not overrides:
        return body
    merged = {**body, **overrides}
    return {
        key: format(value, "f") if isinstance(value, Decimal) else value
        for key, value in merged.items()
        if value is not ABSENT
    }


def order_json(order, state, now, user_id):
    group, fills, status = order.group, state.fills, state.status
    with localcontext(EXACT):
        base = sum((fill.base for fill in fills), ZERO)
        value = sum((fill.value for fill in fills), ZERO)
        fees = sum((fill.commission for fill in fills), ZERO)
        average = value / base if base else ZERO
        total = value + fees if group.side == "BUY" else value - fees
        hold = _hold(order, state, now)
        completion = state.completion.quantize(Decimal("0.01"), ROUND_DOWN)
    # An untouched order can show its hold here, although nothing was spent.
    if not fills and group.side == "BUY":
        total = hold
    last_fill = max((fill.trade_time for fill in fills), default=None)
    child = order.child if order.child and order.child.created <= now else None
    edits = [
        {
            "price": _amount(order.price),
            "size": _amount(size),
            "replace_accept_timestamp": _time(at),
        }
        for at, size in order.edits
        if at <= now
    ]
    trigger = "INVALID_ORDER_TYPE"
    if group.order_type == "STOP_LIMIT":
        trigger = "STOP_TRIGGERED" if fills else "STOP_PENDING"
    body = {
        "order_id": order.id,
        "product_id": group.product,
        "user_id": user_id,
        "order_configuration": _configuration(order),
        "side": group.side,
        "client_order_id": order.client_order_id,
        "status": status,
        "time_in_force": group.time_in_force,
        "created_time": _time(order.created),
        # Both spellings of 100 occur.
        "completion_percentage": (
            _amount(completion) if order.size_in_quote or not fills else str(completion)
        ),
        "filled_size": _amount(base),
        "average_filled_price": _amount(average),
        "fee": "",
        "number_of_fills": str(len(fills)),
        "filled_value": _amount(value),
        "pending_cancel": False,
        "size_in_quote": order.size_in_quote,
        "total_fees": _amount(fees),
        "size_inclusive_of_fees": order.includes_fees,
        "total_value_after_fees": _amount(total),
        "trigger_status": trigger,
        "order_type": group.order_type,
        "reject_reason": "HOLD_FAILURE" if status == "FAILED" else "REJECT_REASON_UNSPECIFIED",
        "settled": status == "FILLED",
        "product_type": group.product_type,
        "reject_message": "",
        "cancel_message": "User requested cancel" if status == "CANCELLED" else "",
        "order_placement_source": group.placement,
        "outstanding_hold_amount": _amount(hold),
        "is_liquidation": False,
        "last_fill_time": last_fill and _time(last_fill, "milliseconds"),
        "edit_history": edits[-5:],
        "leverage": "",
        "margin_type": "UNKNOWN_MARGIN_TYPE",
        "retail_portfolio_id": order.portfolio,
        "originating_order_id": order.parent.id if order.parent else "",
        "attached_order_id": child.id if child else "",
        "attached_order_configuration": child and _configuration(child),
    }
    return overlay(body, order.overrides)


def fill_json(fill, user_id):
    order, commission = fill.order, _amount(fill.commission)
    body = {
        "entry_id": hashlib.sha256(f"{order.id}/{fill.position}".encode()).hexdigest(),
        "trade_id": fill.trade_id,
        "order_id": order.id,
        "trade_time": _time(fill.trade_time),
        "trade_type": fill.trade_type,
        "price": _amount(fill.price),
        "size": _amount(fill.size),
        "commission": commission,
        "product_id": order.group.product,
        "sequence_timestamp": _time(fill.sequence_timestamp),
        "liquidity_indicator": fill.liquidity,
        "size_in_quote": fill.size_in_quote,
        "user_id": user_id,
        "side": order.group.side,
        "retail_portfolio_id": order.portfolio,
        "fillSource": "FILL_SOURCE_CLOB",
        "commission_detail_total": {
            "total_commission": commission,
            "gst_commission": "0",
            "withholding_commission": "0",
            "client_commission": commission,
            "venue_commission": "",
            "regulatory_commission": "",
            "clearing_commission": "",
        },
    }
    return overlay(body, fill.overrides)


def _configuration(order):
    kind, order_type, price = order.group.kind, order.group.order_type, _amount(order.price)
    fields = {"quote_size" if order.size_in_quote else "base_size": format(order.size, "f")}
    if order_type == "SCALED":
        fields.update(orders=[], num_orders=2, min_price=price, max_price=price)
    elif order_type != "MARKET":
        fields["limit_price"] = price
    if kind in ("limit_limit_gtc", "limit_limit_gtd"):
        fields["post_only"] = False
    if order_type == "STOP_LIMIT":
        direction = "UP" if order.group.side == "BUY" else "DOWN"
        fields.update(stop_price=price, stop_direction=f"STOP_DIRECTION_STOP_{direction}")
    if order_type == "BRACKET":
        factor = Decimal("1.1" if order.group.side == "BUY" else "0.9")
        fields["stop_trigger_price"] = _amount(order.price * factor)
    if order_type == "TWAP":
        fields.update(
            start_time=_time(order.created),
            number_buckets="2",
            bucket_size=_amount(order.size / 2),
            bucket_duration=f"{_LIFETIME.total_seconds() / 2:.0f}s",
        )
    if kind.endswith("_gtd"):
        fields["end_time"] = _time(order.created + _LIFETIME)
    return {kind: fields}


def _hold(order, state, now):
    if state.status != "OPEN":
        return ZERO
    left = max(order.size_at(now) - order.used(state.fills), ZERO)
    if order.group.side == "BUY" and not order.size_in_quote:
        return left * order.price * (1 + order.fee_rate)
    return left


def _amount(amount):
    rounded = EXACT.quantize(Decimal(amount), _FINEST)
    return format(rounded, "f").rstrip("0").rstrip(".") if rounded else "0"


def _time(at, precision="microseconds"):
    return at.astimezone(UTC).isoformat(timespec=precision).replace("+00:00", "Z")
