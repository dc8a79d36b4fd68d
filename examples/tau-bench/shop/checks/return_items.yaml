name: return_items
title: An agent requested the return of delivered items

types:
  shop.return:
    fields: {status: text, items: list, method: text}

params:
  order: {type: id}
  items: {type: list}
  method: {type: text, help: The payment method that is to be refunded}

records:
  order: {one: shop.return, by: {id: $claim.order}}

subject: [$claim.order]

rules:
  requested:
    effect:
      - order.status: return requested
      - order.items: {same_as: $claim.items}
        title: list of returned items
      - order.method: $claim.method

statements:
  return:
    phrases:
      - "returns?(?: requests?| process)? {details} {was} (?:processed|initiated|submitted|completed?|requested)"
      - "{we} (?:processed|initiated|submitted|completed|requested) {words} returns?"
      - "status {details}(?: {was} updated to| is now) 'return requested'"
    subject: {order: '#W\d{7}'}
