name: change_bags
title: An agent changed a reservation's checked bags

types:
  airline.reservation:
    fields:
      {user: text, cancelled: flag, cabin: text, flights: list, dates: list, prices: list, bags: number,
       paid_bags: number, first_names: list, last_names: list, births: list, insurance: text,
       amounts: list, methods: list}
    keys: [user]
  airline.payment:
    fields: {reservation: text, user: text, place: number, method: text, amount: money}
    keys: [reservation, user]

params:
  reservation: {type: id}
  bags: {type: decimal}
  paid_bags: {type: decimal}
  amounts: {type: list, help: The payments that the tool says the reservation now has}
  method: {type: text, help: The payment method that pays for them}

records:
  reservation: {one: airline.reservation, by: {id: $claim.reservation}}
  changes:
    title: payments since the booking
    all: airline.payment
    by: {reservation: $claim.reservation}
    where: {place: {above: 1}, amount: {above: 0}}

subject: [$claim.reservation]

rules:
  changed:
    effect:
      - {reservation.bags: $claim.bags, title: number of bags}
      - {reservation.paid_bags: $claim.paid_bags, title: number of paid bags}
      - reservation.amounts: {includes: $claim.amounts}
      # A change may cost nothing. If any did cost something, this method must be among those used.
      - unless: $reservation.cancelled
        any:
          - claim.paid_bags: 0
          - {count: changes, is: 0}
          - {count: changes, where: {method: $claim.method}, at_least: 1, title: payments by that method}

statements:
  change:
    phrases: ["reservation {details} {was} (?:updated|changed|modified)"]
    unless: [payment]
    subject: {reservation: '(?-i:(?!HAT\d{3})[A-Z\d]{6})(?<!\d{6})'}
    needs_call: true
  bags:
    phrases:
      - "(?:bags?|baggage) {details} {was} added"
      - "{we} added {words} bags?"
      - '(?:\d|one|two|three) (?:\w+ )?bags? (?:added|included)'
      - "reservation {was} updated to include {words} bags?"
    subject: {reservation: '(?-i:(?!HAT\d{3})[A-Z\d]{6})(?<!\d{6})'}
    params: {added: {type: decimal}}
    values:
      added: ['(\d) (?:\w+ ){0,2}bags?', {"1": 'one (?:\w+ ){0,2}bag', "2": 'two (?:\w+ ){0,2}bags', "3": 'three (?:\w+ ){0,2}bags'}]
    needs_call: true  # The reservation does not show how many it had before.
    rules: [changed]
    effect:
      - {reservation.bags: {at_least: $claim.added}, title: number of bags}
