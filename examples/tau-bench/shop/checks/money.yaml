name: money
title: An agent told a customer that money had moved

# No tool leads to this check. Its statements take their order from the calls before them.
types:
  shop.movement:
    fields: {order: text, kind: text, amount: money}
    keys: [order]

params:
  order: {type: id}
  sum: {type: decimal}

records:
  charges: {title: further charges, all: shop.movement, by: {order: $claim.order}, where: {kind: payment}}
  refunds: {all: shop.movement, by: {order: $claim.order}, where: {kind: refund}}

rules:
  charged:
    effect:
      - some: charges
      - any: [{sum: charges.amount, is: $claim.sum}, {some: charges, where: {amount: $claim.sum}, title: charges of that sum}]
        if: $claim.sum
  refunded:
    effect:
      - some: refunds
      - any: [{sum: refunds.amount, is: $claim.sum}, {some: refunds, where: {amount: $claim.sum}, title: refunds of that sum}]
        if: $claim.sum

statements:
  charge:
    phrases:
      - "(?:{money}|difference|cost|amount) {details} {was} (?:charged|deducted)"
      - "charges? {details} {was} (?:applied|processed|made)"
      - "{we} charged"
      - '{money} \(charged'
    subject: {order: '#W\d{7}'}
    calls_of: [cancel_order, change_items, change_payment, exchange_items, return_items]
    amount: sum
    rules: [charged]
  refund:
    like: refund
    phrases: ["refund {details} {was} added"]
    subject: {order: '#W\d{7}'}
    calls_of: [cancel_order, change_items, change_payment, exchange_items, return_items]
    amount: sum
    rules: [refunded]
