name: exchange_items
title: An agent requested the exchange of delivered items

types:
  shop.exchange:
    fields: {status: text, items: list, new_items: list, method: text}

params:
  order: {type: id}
  items: {type: list}
  new_items: {type: list}
  method: {type: text, help: The payment method that takes the difference}

records:
  order: {one: shop.exchange, by: {id: $claim.order}}

subject: [$claim.order]

rules:
  requested:
    effect:
      - order.status: exchange requested
      - order.items: {same_as: $claim.items}
        title: list of exchanged items
      - order.new_items: {same_as: $claim.new_items}
        title: list of new items
      - order.method: $claim.method

statements:
  items:
    phrases:
      - "exchanges?(?: requests?| process)? {details} {was} (?:processed|initiated|submitted|completed?|requested)"
      - "{we} (?:processed|initiated|submitted|completed|requested) {words} exchanges?"
      - "status {details}(?: {was} updated to| is now) 'exchange requested'"
    subject: {order: '#W\d{7}'}
