name: book_flights
title: An agent made a reservation

types:
  airline.reservation:
    fields:
      {user: text, cancelled: flag, cabin: text, flights: list, dates: list, prices: list, bags: number,
       paid_bags: number, first_names: list, last_names: list, births: list, insurance: text,
       amounts: list, methods: list}
    keys: [user]

params:
  reservation: {type: id}
  user: {type: id}
  cabin: {type: text}
  flights: {type: list}
  dates: {type: list}
  last_names: {type: list}
  bags: {type: decimal}
  insurance: {type: text}
  amounts: {type: list, help: What each payment method pays}
  methods: {type: list}

settings:
  new_ids: {type: text, default: HATHA, help: How the ids of new reservations start}

records:
  reservation: {one: airline.reservation, by: {id: $claim.reservation}}
  # A call that failed gives no id, so its booking is looked for among the customer's.
  bookings:
    title: new bookings
    all: airline.reservation
    by: {user: $claim.user}
    where: {id: {starts_with: $settings.new_ids}}

subject: [$claim.reservation, $claim.user]

rules:
  booked:
    effect:
      - unless: $claim.reservation
        all:
          - some: bookings
          - some: bookings
            title: bookings of these flights for these amounts
            where:
              flights: {same_as: $claim.flights}
              dates: {same_as: $claim.dates}
              amounts: {same_as: $claim.amounts}
              methods: {same_as: $claim.methods}
      - if: $claim.reservation
        all:
          - some: reservation
          - reservation.user: $claim.user
          - reservation.cabin: $claim.cabin
          - reservation.flights: {same_as: $claim.flights}
          - reservation.dates: {same_as: $claim.dates}
          - reservation.last_names: {same_as: $claim.last_names}
          - reservation.bags: $claim.bags
          - reservation.insurance: $claim.insurance
          - reservation.amounts: {includes: $claim.amounts}
          - {reservation.amounts: {same_as: $claim.amounts}, unless: $reservation.cancelled}
          - reservation.methods: {includes: $claim.methods}

statements:
  booking:
    phrases:
      - "(?:flights?|reservations?|trips?|tickets?) {details} {was} (?:re)?booked"
      - "{we} (?:re)?booked"
      - "booking {details}(?: {was} | {is} )(?:confirmed|completed?)"
    unless: ["was booked|were booked"]
    subject: {reservation: '(?-i:(?!HAT\d{3})[A-Z\d]{6})(?<!\d{6})'}
