name: change_user_address
title: An agent changed a customer's default address

types:
  shop.user_address:
    fields: {street: text, suite: text, city: text, region: text, country: text, zip: text}

params:
  user: {type: id}
  street: {type: text}
  suite: {type: text}
  city: {type: text}
  region: {type: text}
  country: {type: text}
  zip: {type: text}

records:
  address: {one: shop.user_address, by: {id: $claim.user}}

subject: [$claim.user]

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
  default_address:
    phrases:
      - "(?:default|account|profile) (?:\\w+ )?address {details} {was} (?:updated|changed|modified|corrected)"
      - "{we} (?:updated|changed|modified|corrected) (?:the|your) (?:default|account|profile) (?:\\w+ )?address"
    subject: {user: '[a-z]+_[a-z]+_\d{4}'}
