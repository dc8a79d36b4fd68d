name: order_cancellation
title: An agent cancelled an order and told the customer

params:
  order:
    type: id
    case: upper
    prefix: gid://shopify/Order/
    help: "The order's id, gid or name, such as #1001"
    mistaken_for: [order_id, order_name, order_number]
  ticket:
    type: id
    prefix: "#"
    help: The number of the ticket that holds the reply
    mistaken_for: [ticket_id]
  message:
    type: id
    help: The id of the text message to the customer
    mistaken_for: [message_id, message_sid]

settings:
  deliver_within:
    type: duration
    default: 24h
    help: How long a text message may stay undelivered
  watch:
    type: duration
    default: 30d
    help: How long the order is watched for a shipment

records:
  order:
    one: commerce.order
    by:
      names: $claim.order

  cancellation:
    title: cancellation of the order
    own: commerce.cancellation
    by:
      order: $order.id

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

  cancellations:
    title: earlier cancellation
    all: commerce.cancellation
    by:
      order: $order.id

  shipments:
    title: shipment
    all: commerce.shipment
    by:
      order: $order.id
    where:
      state: {not: void}

subject: [$claim.order]
unreported: {order: order}

rules:
  order_open:
    title: The order was open and unshipped
    advice: If it had shipped, arrange a return; if it was cancelled, check for a second refund.
    severity: high
    precondition:
      - none: cancellations
      - none: shipments

  cancellation:
    title: The order was cancelled
    advice: Cancel the order before it ships.
    severity: critical
    effect:
      - done: cancellation

  message:
    title: The customer was told
    advice: Tell the customer that the order is cancelled.
    severity: medium
    effect:
      - any:
          - done: text
            wait: $settings.deliver_within
          - done: reply

  not_shipped:
    title: The order has not shipped since
    advice: Stop the shipment, or arrange a return or a new payment with the customer.
    severity: critical
    watch: $settings.watch
    reversal:
      - none: shipments

statements:
  cancellation:
    like: order_cancellation
    subject:
      order: "{order_number}"
    severity: critical
    rules: [cancellation]
