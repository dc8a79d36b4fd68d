name: cancel_reservation
title: An agent cancelled a reservation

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

records:
  reservation: {one: airline.reservation, by: {id: $claim.reservation}}
  payments: {title: payments less refunds, all: airline.payment, by: {reservation: $claim.reservation}}

subject: [$claim.reservation]

rules:
  cancelled:
    effect:
      - reservation.cancelled: true
      - {sum: payments.amount, is: 0}

statements:
  cancellation:
    phrases:
      - "(?:reservations?|bookings?) {details} {was} (?:.{1,40} and then )?cancell?ed"
      - 'flights? .{0,60}?reservation {details} {was} cancell?ed'
      - "{we} cancell?ed {words} (?:reservations?|bookings?|flights?)"
      - "cancell?ations? {details} {was} (?:processed|completed)"
    unless: [by the airline]
    subject: {reservation: '(?-i:(?!HAT\d{3})[A-Z\d]{6})(?<!\d{6})'}
