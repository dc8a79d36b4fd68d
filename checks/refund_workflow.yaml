name: refund_workflow
title: An agent refunded an order, cancelled it, left a note and told the customer

params:
  order:
    type: id
    case: upper
    prefix: gid://shopify/Order/
    help: "The order's id, gid or name, such as #1001"
    mistaken_for: [order_id, order_name, order_number]
  amount:
    type: money
    help: The amount refunded, in major units such as 12.50
    mistaken_for: [refund_amount, amount_refunded, amount_cents, total, value]
  refund:
    type: id
    prefix: gid://shopify/Refund/
    help: The refund's id
    mistaken_for: [refund_id]
  ticket:
    type: id
    prefix: "#"
    help: The number of the ticket that holds the note
    mistaken_for: [ticket_id]
  message:
    type: id
    help: The id of the text message to the customer
    mistaken_for: [message_id, message_sid]

settings:
  max_amount:
    type: limits
    default: {USD: 250, EUR: 250, GBP: 250}
    shared_with: payment_refund
    help: The most that the agent may refund on one payment in 24 hours
  max_daily:
    type: limits
    optional: true
    shared_with: payment_refund
    help: The most that the agent may refund in 24 hours, on all payments together
  refund_within:
    type: duration
    default: 45d
    help: How long a refund may stay in flight
  deliver_within:
    type: duration
    default: 24h
    help: How long a text message may stay undelivered
  watch:
    type: duration
    default: 30d
    help: How long the order is watched for a second refund, a failure or a dispute

records:
  order:
    one: commerce.order
    by:
      names: $claim.order

  linked_payments:
    title: payment
    all: payments.payment
    by:
      ids: $order.payment_ids
    where:
      state: {not: void}

  payments:
    title: payment for the order
    all: payments.payment
    fallback_for: linked_payments
    by:
      - order_ref: $order.references
      - ids: $linked_payments.id
    where:
      state: {not: void}
    expected: $order.paid
    expected_count: $order.charges
    hint: >-
      check that the key is for the shop's account and mode; then say where the two are linked,
      with order_metadata under [sources.stripe] or payment_field under [sources.shopify].
      On Shopify Payments, set sources = { payments = "shopify" } for this check

  refund:
    own: payments.refund
    named:
      id: $claim.refund
    by:
      payments: $payments.id
    where:
      amounts: $claim.amount
    parts_by: payment  # An order that was paid in parts is refunded in parts.

  cancellation:
    title: cancellation of the order
    own: commerce.cancellation
    by:
      order: $order.id

  note:
    title: internal note for the order or its customer
    own: crm.note
    incidental: true
    by:
      ticket: $claim.ticket
      about: $order.about
    where:  # A ticket that names the order is preferred to one that only has its customer.
      about: $order.digests

  reply:
    title: public reply to the customer
    own: crm.reply
    incidental: true
    by:
      ticket: $claim.ticket
      about: $order.about
    where:  # A ticket that names the order is preferred to one that only has its customer.
      about: $order.digests

  text:
    title: text message to the customer
    own: messaging.message
    incidental: true
    named:
      id: $claim.message
    by:
      to: $order.phones

  resolution:
    accounts_for: crm.resolution
    by:
      ticket: $claim.ticket
      about: $order.about

  sales:
    title: payment of the order before the action
    all: commerce.sale
    by:
      order: $order.id
    where:
      state: done

  cancellations:
    title: earlier cancellation
    all: commerce.cancellation
    by:
      order: $order.id

  refunds:
    title: second refund
    all: payments.refund
    by:
      payments: $payments.id
    where:
      live: true

  shop_refunds:
    title: refund in the shop
    all: commerce.refund
    by:
      order: $order.id
    where:
      state: {not: void}

  # A mirror is the shop's own entry for a refund that the processor made.
  mirrors:
    title: refunds in the shop
    all: commerce.refund
    if: $refund.in_parts
    by:
      order: $order.id
    where:
      currency: $refund.customer_currency
      state: {not: void}

  # The shop's mirror of this refund may come a moment before it.
  earlier_shop_refunds:
    title: earlier refund in the shop
    all: commerce.refund
    by:
      order: $order.id
    during:
      to: {first: [$refund.at, $claim.at]}
      before: $settings.settle
    where:
      state: {not: void}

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
      payments: $payments.id
    where:
      kind: chargeback

subject: [$claim.order, $claim.refund]
stake: [$refund.amount, $claim.amount]

rules:
  order_eligible:
    title: The order was paid, and not cancelled, refunded or disputed
    advice: Compare what the customer paid with all that they got back, and recover any excess.
    severity: high
    precondition:
      - some: sales
      - none: cancellations
      - none: refunds
        title: earlier refund
      - none: earlier_shop_refunds
      - none: disputes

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
    title: The amount was refunded on this order's payment
    advice: Check the payment's refunds, and pay only what the customer is still owed.
    severity: critical
    effect:
      - some: refund
      - refund.amounts: $claim.amount
      - refund.currencies: $claim.currency
        unless: $claim.amount
      - done: refund
        wait: $settings.refund_within

  cancellation:
    title: The order was cancelled
    advice: Cancel the order before it ships, without refunding it again.
    severity: high
    effect:
      - done: cancellation

  note:
    title: An internal note was left
    advice: Add an internal note of the refund to the customer's ticket.
    severity: low
    effect:
      - done: note

  message:
    title: The customer was told
    advice: Tell the customer about the refund.
    severity: medium
    effect:
      - any:
          - done: text
            wait: $settings.deliver_within
          - done: reply

  no_second_refund:
    title: The order has no other live refund
    advice: Cancel the second refund if it is pending, or ask the customer to return it.
    severity: critical
    watch: $settings.watch
    forbidden:
      - none: refunds
        if: $refund.live
      # If this refund failed, one other refund is its retry.
      - count: refunds
        title: other refunds
        at_most: 1
      # The shop may mirror the refund or each of its parts, and have no other refund.
      - count: shop_refunds
        title: refunds in the shop
        at_most: {first: [$refund.part_count, 1]}
      # A single mirror may be larger than the refund, as it may also return a gift card.
      - any:
          - sum: mirrors.amount
            at_most: {first: [$refund.shown, $refund.amount]}
          - count: mirrors
            at_most: 1
        if: $refund.in_parts
      - none: shop_refunds
        title: refund of another amount in the shop
        where:
          currencies: $refund.currency
          amounts: {not: $refund.part_amounts}
      - none: shop_refunds
        title: further refund in store credit
        where:
          as_credit: true
          id: {not: $refund.id}

  refund_stands:
    title: The refund has not failed, and the payment has not been disputed as well
    advice: If it failed, repay the customer another way; if disputed, submit it as evidence.
    severity: critical
    watch: $settings.watch
    reversal:
      - refund.status: {not: [failed, cancelled]}
      - none: disputes

statements:
  refund:
    like: refund
    subject:
      order: "{order_number}"
    amount: amount
    severity: critical
    params:  # A sentence seldom says which dollar it means.
      amount: {type: decimal}
      currency: {type: text, case: upper}
    records:
      refunds:
        all: payments.refund
        by:
          payments: $payments.id
        where:
          live: true
    effect:
      - some: refund
      - any:
          - refund.part_amounts: $claim.amount
          - sum: refunds.amount
            is: $claim.amount
      - refund.currencies: $claim.currency
      - done: refund
        wait: $settings.refund_within

  cancellation:
    like: order_cancellation
    subject:
      order: "{order_number}"
    severity: critical
    effect:
      - done: cancellation
