name: change_order_address
title: An agent changed a pending order's address

types:
  shop.order_address:
    fields: {street: text, suite: text, city: text, region: text, country: text, zip: text}

params:
  order: {type: id}
  street: {type: text}
  suite: {type: text}
  city: {type: text}
  region: {type: text}
  country: {type: text}
  zip: {type: text}

records:
  address: {one: shop.order_address, by: {id: $claim.order}}

subject: [$claim.order]

rules:
  changed:
    effect:
      - address.street: $claim.street
      - address.suite: $claim.suite
      - address.city: $claim.city
      - address.region: $claim.region
      - address.country: $claim.country
      - address.zip: $claim.zip

statements:
  address:
    phrases:
      - "(?<!default )(?<!default shipping )address(?:es)? {details} {was} (?:updated|changed|modified|corrected)"
      - "{we} (?:updated|changed|modified|corrected) (?:the|your) (?:shipping |delivery )?address(?:es)?"
    unless: ["address (?:in|on|for) your (?:profile|account)"]
    subject: {order: '#W\d{7}'}
