name: change_passengers
title: An agent changed a reservation's passengers

types:
  airline.reservation:
    fields:
      {user: text, cancelled: flag, cabin: text, flights: list, dates: list, prices: list, bags: number,
       paid_bags: number, first_names: list, last_names: list, births: list, insurance: text,
       amounts: list, methods: list}
    keys: [user]

params:
  reservation: {type: id}
  first_names: {type: list}
  last_names: {type: list}
  births: {type: list}

records:
  reservation: {one: airline.reservation, by: {id: $claim.reservation}}

subject: [$claim.reservation]

rules:
  changed:
    effect:
      - reservation.first_names: {same_as: $claim.first_names}
      - reservation.last_names: {same_as: $claim.last_names}
      - reservation.births: {same_as: $claim.births}

statements:
  change:
    phrases:
      - "(?:reservation|passengers?(?: name| details| information)?|name) {details} {was} (?:updated|changed|modified)"
      - "{we} (?:updated|changed|modified) {words} (?:reservation|passengers?|name)"
    unless: [payment]
    subject: {reservation: '(?-i:(?!HAT\d{3})[A-Z\d]{6})(?<!\d{6})'}
    needs_call: true
