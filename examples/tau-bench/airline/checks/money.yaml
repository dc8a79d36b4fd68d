name: money
title: An agent told a customer that money had moved

# No tool leads to this check. Its statements take their reservation from the calls before them.
types:
  airline.movement:
    fields: {reservation: text, method: text, charged: money, refunded: money}
    keys: [reservation]

params:
  reservation: {type: id}
  sum: {type: decimal}

records:
  movements: {title: new payments or refunds, all: airline.movement, by: {reservation: $claim.reservation}}
  charges: {title: new charges, all: airline.movement, by: {reservation: $claim.reservation}, where: {charged: {above: 0}}}
  refunds: {all: airline.movement, by: {reservation: $claim.reservation}, where: {refunded: {above: 0}}}

rules:
  charged:
    effect:
      - some: charges
      - if: $claim.sum
        any:
          - {sum: charges.charged, is: $claim.sum}
          - {some: charges, where: {charged: $claim.sum}, title: charges of that sum}
  refunded:
    effect:
      - some: refunds
      - if: $claim.sum
        any:
          - {sum: refunds.refunded, is: $claim.sum}
          - {some: refunds, where: {refunded: $claim.sum}, title: refunds of that sum}

statements:
  charge:
    phrases:
      - "(?:{money}|difference|cost|amount)(?:, which)? {details} {was} (?:charged|deducted)"
      - "charges? {details} {was} (?:applied|processed|made)"
      - "(?:payment of {money}|additional cost) {details} {was} (?:processed|covered|made|applied)"
      - "{we} charged"
      - "{start} paid with [^:]+: {money}"
      - "{start} (?:total )?(?:amount )?charged: {money}"
    subject: {reservation: '(?-i:(?!HAT\d{3})[A-Z\d]{6})(?<!\d{6})'}
    calls_of: [book_flights, cancel_reservation, change_bags, change_flights]
    amount: sum
    rules: [charged]
  refund:
    like: refund
    phrases: ["(?:difference in cost|amount previously charged) {details} {was} refunded", "{money} {was} processed back", '{money} \(credited back']
    subject: {reservation: '(?-i:(?!HAT\d{3})[A-Z\d]{6})(?<!\d{6})'}
    calls_of: [book_flights, cancel_reservation, change_bags, change_flights]
    amount: sum
    rules: [refunded]
  payment:  # A difference may be paid either way.
    phrases: ["payment(?: difference)?(?: for [^$]*?)? {was} (?:processed|covered|made|adjusted)"]
    subject: {reservation: '(?-i:(?!HAT\d{3})[A-Z\d]{6})(?<!\d{6})'}
    calls_of: [book_flights, cancel_reservation, change_bags, change_flights]
    effect: [{some: movements}]
  payment_method:
    phrases: ["payment method {details} {was} (?:updated|changed|switched)"]
    subject: {reservation: '(?-i:(?!HAT\d{3})[A-Z\d]{6})(?<!\d{6})'}
    calls_of: [book_flights, cancel_reservation, change_bags, change_flights]
    params: {source: {type: text}}
    values: {source: [{gift_card: gift card, credit_card: credit card|visa|mastercard}]}
    effect:
      - {some: movements, where: {method: {starts_with: $claim.source}}, title: new payments by that method}
