name: send_certificate
title: An agent gave a customer a travel certificate

types:
  airline.certificate:
    fields: {user: text, name: text, amount: money}
    keys: [user]
  airline.payment:
    fields: {reservation: text, user: text, place: number, method: text, amount: money}
    keys: [reservation, user]

params:
  user: {type: id}
  amount: {type: money}

settings:
  new_names: {type: text, default: certificate_322132, help: How the names of new certificates start}

records:
  certificates:
    title: new certificates of that amount
    all: airline.certificate
    by: {user: $claim.user}
    where: {name: {starts_with: $settings.new_names}, amount: $claim.amount}
  # The airline deletes a certificate when it is spent.
  spent:
    title: payments with a new certificate
    all: airline.payment
    by: {user: $claim.user}
    where: {method: {starts_with: $settings.new_names}}

subject: [$claim.user]
stake: [$claim.amount]

rules:
  sent:
    effect:
      - any: [{some: certificates}, {some: spent}]

statements:
  certificate:
    phrases:
      - "certificate {details} {was} (?:issued|sent|added)"
      - "{we} (?:issued|sent|added) {words} certificate"
    subject: {user: '[a-z]+_[a-z]+_\d{4}'}
    amount: amount
