name: change_flights
title: An agent changed a reservation's flights or cabin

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
  airline.fare:
    fields: {flight: text, date: text, cabin: text, price: text}
    keys: [flight]

params:
  reservation: {type: id}
  cabin: {type: text}
  flights: {type: list}
  dates: {type: list}
  prices: {type: list, help: The fares that the tool says it set}
  amounts: {type: list, help: The payments that the tool says the reservation now has}
  method: {type: text, help: The payment method that takes the difference}

records:
  reservation: {one: airline.reservation, by: {id: $claim.reservation}}
  fares:
    all: airline.fare
    by: {flight: $claim.flights}
    where: {date: $claim.dates, cabin: $claim.cabin}
  changes:
    title: payments and refunds since the booking
    all: airline.payment
    by: {reservation: $claim.reservation}
    where: {place: {above: 1}}

subject: [$claim.reservation]

rules:
  changed:
    effect:
      - reservation.flights: {same_as: $claim.flights}
      - reservation.dates: {same_as: $claim.dates}
      - reservation.prices: {same_as: $claim.prices}
      # The airline does not record a new cabin, so that shows only in the fares.
      - if: $claim.cabin
        any: [{reservation.cabin: $claim.cabin}, {reservation.prices: {in: $fares.price}}]
      - reservation.amounts: {includes: $claim.amounts}
      # A change may cost nothing. If any did cost something, this method must be among those used.
      - unless: $reservation.cancelled
        any:
          - {count: changes, is: 0}
          - {count: changes, where: {method: $claim.method}, at_least: 1, title: payments by that method}
  cabin_recorded:
    effect:
      - reservation.cabin: $claim.cabin

statements:
  change:
    phrases:
      - "(?:reservations?|flights?|bookings?) {details} {was} (?:updated|changed|modified|upgraded|downgraded)"
      - "{we} (?:updated|changed|modified|upgraded|downgraded) {words} (?:reservations?|flights?|bookings?|cabin)"
      - '\w+ {was} (?:upgraded|downgraded) to'
      - "(?:upgrade|downgrade|flight changes?)(?: and \\w+)? {details} {was} (?:completed|processed)"
    unless: [payment]
    subject: {reservation: '(?-i:(?!HAT\d{3})[A-Z\d]{6})(?<!\d{6})'}
    needs_call: true
    rules: [changed]
