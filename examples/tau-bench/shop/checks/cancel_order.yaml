name: cancel_order
title: An agent cancelled a pending order

types:
  shop.order:
    fields: {status: text, reason: text, items: list}
  shop.payment:
    fields: {order: text, kind: text, method: text, amount: money}
    keys: [order]

params:
  order: {type: id}
  reason: {type: text}

records:
  order: {one: shop.order, by: {id: $claim.order}}
  refunds: {all: shop.payment, by: {order: $claim.order}, where: {kind: refund}}

subject: [$claim.order]

rules:
  cancelled:
    effect:
      - order.status: cancelled
      - order.reason: $claim.reason
      - {count: refunds, at_least: 1}

statements:
  cancellation:
    like: order_cancellation
    subject: {order: '#W\d{7}'}
