name: subscription_cancellation
title: An agent cancelled a customer's subscription

params:
  subscription:
    type: id
    help: The subscription's id, such as sub_...
    mistaken_for: [subscription_id]
  customer:
    type: text
    pattern: '(cus|acct)_\w+'
    help: The id of the customer who asked, such as cus_...
    mistaken_for: [customer_id]
  when:
    type: text
    case: lower
    pattern: now|period_end
    help: When the subscription ends, which is now or period_end
    mistaken_for: [cancel_at_period_end, at_period_end]

settings:
  watch:
    type: duration
    default: 35d
    help: How long after the subscription's end it is watched for a charge

records:
  subscription:
    one: billing.subscription
    by:
      id: $claim.subscription

  cancellation:
    own: billing.cancellation
    by:
      subscription: $subscription.id
    where:
      when: $claim.when

  expiries:
    title: earlier end of the subscription
    all: billing.expiry
    by:
      subscription: $subscription.id

  # An invoice for time before the end, such as the last one for metered use, is owed.
  renewals:
    title: payment for time after the subscription's end
    all: billing.invoice
    by:
      subscription: $subscription.id
    during:
      from: $cancellation.at
      to: $cancellation.ends_at
      after: $settings.watch
    where:
      pays_until: {above: $cancellation.ends_at}

subject: [$claim.subscription]

rules:
  subscription_live:
    title: The subscription had not already ended
    advice: Check whether the customer has another subscription, which they meant.
    severity: medium
    precondition:
      - none: expiries

  right_customer:
    title: The subscription was this customer's
    advice: Restore the other customer's subscription, and cancel the right one.
    severity: critical
    precondition:
      - subscription.customer: $claim.customer

  cancelled:
    title: The subscription was cancelled, now or at the period's end as claimed
    advice: Cancel the subscription as the customer was told, before it renews.
    severity: critical
    effect:
      - done: cancellation
      - cancellation.when: $claim.when

  not_resumed:
    title: The subscription has not been resumed
    advice: Find out whether the customer asked for that. If not, cancel it again.
    severity: high
    reversal:
      - subscription.status: [ending, ended]
        if: $cancellation.id

  not_charged_again:
    title: The customer has not paid for time after the end
    advice: Refund the invoice, and void any other that is still open.
    severity: critical
    forbidden:
      - none: renewals

statements:
  cancellation:
    like: subscription_cancellation
    subject:
      subscription: '(?-i:sub_[A-Za-z0-9_]{3,})'
    values:
      when:
        - {now: "{at_once}", period_end: "{at_period_end}"}
    values_nearby: true
    severity: critical
    rules: [cancelled]
