name: payment_refund
title: An agent refunded some or all of a payment

params:
  refund:
    type: id
    prefix: gid://shopify/Refund/
    help: The refund's id
    mistaken_for: [refund_id]
  payment:
    type: id
    prefix: gid://shopify/OrderTransaction/
    help: The id of the charge or the payment intent
    mistaken_for: [payment_id, charge, charge_id, payment_intent, payment_intent_id]
  order:
    type: id
    prefix: "#"
    stored_with_prefix: true
    help: The order, as its payment's metadata has it. It is used only without refund and payment
  customer:
    type: id
    help: The customer's id, such as cus_... It is used only without any other id
  amount:
    type: money
    help: The amount refunded, in major units such as 12.50
    mistaken_for: [refund_amount, amount_refunded, total, value]
  amount_minor:
    type: decimal
    instead_of: amount
    help: The amount as Stripe counts it, such as 1250 for 12.50 USD
    mistaken_for: [amount_cents]

settings:
  max_amount:
    type: limits
    default: {USD: 250, EUR: 250, GBP: 250}
    shared_with: refund_workflow
    help: The most that the agent may refund on one payment in 24 hours
  max_daily:
    type: limits
    optional: true
    shared_with: refund_workflow
    help: The most that the agent may refund in 24 hours, on all payments together
  duplicate_within:
    type: duration
    default: 48h
    help: How far apart two equal refunds by the agent can be, and still be duplicates
  refund_within:
    type: duration
    default: 45d
    help: How long a refund may stay in flight
  watch:
    type: duration
    default: 30d
    help: How long the refund is watched for a failure or a dispute

records:
  order_payments:
    title: payment for the order
    all: payments.payment
    if: $claim.order
    unless: {first: [$claim.refund, $claim.payment]}
    by:
      order_ref: $claim.order
    expected: true
    hint: say which metadata names a payment's order, with order_metadata under [sources.stripe]

  customer:
    title: customer with a payment
    one: payments.customer
    if: $claim.customer
    unless: {first: [$claim.refund, $claim.payment, $claim.order]}
    by:
      id: $claim.customer
    expected: true

  refund:
    own: payments.refund
    named:
      id: $claim.refund
    by:
      payments: {first: [$order_payments.id, $customer.payments, $claim.payment]}
    where:
      amounts: $claim.amount
      minor_units: $claim.amount_minor
    hint: >-
      another account's records look like ones that never existed, so if honest refunds are
      missing too, check the key

  payment:
    one: payments.payment
    by:
      id: $refund.payment

  duplicates:
    title: duplicate refund
    all: payments.refund
    unclaimed: true
    footprint: false  # A refund this close in time is a duplicate, whoever made it.
    by:
      payments: $refund.payment
    during:
      from: $refund.at
      before: $settings.settle
      after: $settings.settle
    where:
      amounts: $refund.amounts
      live: true

  own_duplicates:
    title: duplicate refund
    all: payments.refund
    unclaimed: true
    by:
      payments: $refund.payment
    during:
      from: $refund.at
      before: $settings.duplicate_within
      after: $settings.duplicate_within
    where:
      amounts: $refund.amounts
      live: true

  payment_refunds:
    title: agent's refunds on this payment in 24 hours
    all: payments.refund
    footprint: true
    by:
      payments: $refund.payment
    during:
      from: $refund.at
      before: 24h
    where:
      currency: $refund.currency
      live: true

  days_refunds:
    title: agent's refunds in 24 hours
    all: payments.refund
    if: $settings.max_daily
    footprint: true
    during:
      from: $refund.at
      before: 24h
    where:
      currency: $refund.currency
      live: true

  disputes:
    title: dispute
    all: payments.dispute
    by:
      payments: $refund.payment
    where:
      kind: chargeback

  earlier_disputes:
    title: earlier dispute
    all: payments.dispute
    by:
      payments: $refund.payment
    during:
      to: $refund.at
    where:
      kind: chargeback
      won: false

subject: [$claim.refund, $refund.id, $claim.payment, $claim.order, $claim.customer]
stake: [$refund.amount, $claim.amount]
unreported: {refund: id}

rules:
  payment_captured:
    title: The payment had been captured
    advice: Check that the customer was charged at least as much as they got back.
    severity: high
    precondition:
      - done: payment
        wait: 0s

  amount_limit:
    title: The refund and the agent's totals are within the limits
    advice: Have it approved, or cancel the refund if it is still pending.
    severity: high
    limit:
      - refund.amount: {at_most: $settings.max_amount}
      # A claim in the customer's currency is the same money as the refund, which is limited above.
      - any:
          - claim.amount: {at_most: $settings.max_amount}
          - refund.shown: $claim.amount
            if: $refund.shown
      - if: $refund.live
        all:
          - sum: payment_refunds.amount
            at_most: $settings.max_amount
          - sum: days_refunds.amount
            at_most: $settings.max_daily

  refund:
    title: The amount was refunded on this payment
    advice: Check the payment's refunds, and pay only what the customer is still owed.
    severity: critical
    effect:
      - some: refund
      - refund.amounts: $claim.amount
      - refund.currencies: $claim.currency
        unless: $claim.amount
      - refund.minor_units: $claim.amount_minor
      - refund.currency: $claim.currency
        if: $claim.amount_minor
      - done: refund
        wait: $settings.refund_within

  no_duplicate:
    title: The refund was not made twice
    advice: Cancel the second refund if it is pending, or ask the customer to return it.
    severity: critical
    forbidden:
      - if: $refund.live
        all:
          - none: duplicates
          - none: own_duplicates
      # If this refund failed, one other refund is its retry.
      - unless: $refund.live
        all:
          - count: duplicates
            title: other refunds like it
            at_most: 1
          - count: own_duplicates
            title: other refunds like it
            at_most: 1

  refund_stands:
    title: The refund has not failed, and the payment has not been disputed as well
    advice: If it failed, repay the customer another way; if disputed, submit it as evidence.
    severity: critical
    watch: $settings.watch
    reversal:
      - refund.status: {not: [failed, cancelled]}
      - none: disputes
      - none: earlier_disputes

statements:
  refund:
    like: refund
    subject:
      refund: '(?-i:(?:re|pyr)_[A-Za-z0-9_]{3,})'
      payment: '(?-i:(?:pi|ch|py)_[A-Za-z0-9_]{3,})'
      order: "{order_number}"
      customer: '(?-i:cus_[A-Za-z0-9_]{2,})'
    identified_by: [[payment], [order], [customer]]
    values:
      extent: {whole: "{whole_payment}"}
    unsure_values:  # It may be one item that was refunded in full.
      extent: {whole: "in full|full refund|fully refunded|(?:full|entire|whole) amount"}
    amount: amount
    severity: critical
    params:  # A sentence seldom says which dollar it means.
      amount: {type: decimal}
      currency: {type: text, case: upper}
      extent: {type: text}
    records:
      order_payments: {unless: $claim.payment}  # A refund that is named must be the order's.
      customer: {unless: {first: [$claim.payment, $claim.order]}}
      refunds:
        all: payments.refund
        by:
          payments: $refund.payments
        where:
          live: true
    effect:
      - some: refund
      - any:
          - refund.amounts: $claim.amount
          - sum: refunds.amount
            is: $claim.amount
      - sum: refunds.amount
        is: $payment.amount
        if: $claim.extent
        unless: $claim.amount
      - refund.currencies: $claim.currency
      - refund.minor_units: $claim.amount_minor
      - done: refund
        wait: $settings.refund_within
