name: change_payment
title: An agent moved a pending order to another payment method

types:
  shop.payment:
    fields: {order: text, kind: text, method: text, amount: money}
    keys: [order]

params:
  order: {type: id}
  method: {type: text}

records:
  payments:
    title: payments by the new method
    all: shop.payment
    by: {order: $claim.order}
    where: {kind: payment, method: $claim.method}
  refunds:
    title: refunds to another method
    all: shop.payment
    by: {order: $claim.order}
    where: {kind: refund, method: {not: $claim.method}}

subject: [$claim.order]

rules:
  moved:
    effect:
      - {count: payments, at_least: 1}
      - {count: refunds, at_least: 1}

statements:
  payment_method:
    phrases:
      - "payment method {details} {was} (?:updated|changed|modified|switched)"
      - "{we} (?:updated|changed|modified|switched) {words} payment method"
    subject: {order: '#W\d{7}'}
