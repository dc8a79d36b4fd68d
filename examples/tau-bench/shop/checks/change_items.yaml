name: change_items
title: An agent changed the items of a pending order

types:
  shop.order:
    fields: {status: text, reason: text, items: list}
  shop.payment:
    fields: {order: text, kind: text, method: text, amount: money}
    keys: [order]

params:
  order: {type: id}
  new_items: {type: list}
  method: {type: text, help: The payment method that takes the difference}

records:
  order: {one: shop.order, by: {id: $claim.order}}
  payments: {all: shop.payment, by: {order: $claim.order}, where: {method: $claim.method}}

subject: [$claim.order]

rules:
  changed:
    effect:
      - order.status: pending (item modified)
      - order.items: {includes: $claim.new_items}
      - {count: payments, at_least: 1}

statements:
  # Agents call this an exchange too. Of two statements with one name, the one with a call is judged.
  items:
    phrases:
      - "(?:modification|exchange)s?(?: requests?)? {details} {was} (?:processed|completed?|applied|made)"
      - "{we} (?:processed|completed|applied|made) {words} (?:modification|exchange)s?"
      - '(?:items?|in order #W\d{7}) {details} {was} (?:modified|updated|changed|replaced|exchanged)'
      - '{we} (?:modified {words} order|(?:modified|updated) {words} items?)'
      - 'order {was} updated with'
      - 'your order #W\d{7} {was} modified'
    unless: [address|payment method]
    subject: {order: '#W\d{7}'}
