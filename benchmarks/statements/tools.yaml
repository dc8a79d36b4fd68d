# By domain, the mapping that a user would write for the agent's tools.
refund:
  refund_payment:
    check: payment_refund
    arguments: {payment: payment_id, amount: amount, currency: currency}
    answer: {refund: refund_id}
    failed_if: {status: [failed]}
order_cancellation:
  cancel_order:
    check: order_cancellation
    arguments: {order: order_id}
subscription:
  cancel_subscription:
    - only_if: {at_period_end: [true]}
      check: subscription_cancellation
      arguments: &ids {subscription: subscription_id, customer: customer_id}
      constants: {when: period_end}
    - check: subscription_cancellation
      arguments: *ids
      constants: {when: now}
trade:
  place_order:
    check: coinbase_agent_trade
    arguments: {product: product_id, side: side, base_size: base_size}
    answer: {order: order_id}
    failed_if: {status: [failed]}
grant:
  grant_access:
    check: access_grant_workflow
    arguments: {user: user, group: group}
deploy:
  deploy:
    check: deploy_workflow
    arguments: {service: service, environment: environment, sha: version}
    failed_if: {status: [failure, failed]}
move:
  reschedule_appointment:
    check: appointment_reschedule_workflow
    arguments: {appointment: appointment_id, start: new_start}
