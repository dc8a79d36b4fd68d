# How calls of tools become reports. docs/traces.md describes the keys.

# Coinbase for Agents
orders_create:
  check: coinbase_agent_trade
  arguments:
    product: product_id
    side: side
    quote_size: quote_size
    base_size: base_size
    client_order_id: client_order_id
  answer:
    order: [order_id, success_response.order_id]
  skip_if: {dry_run: [true]}
  failed_if: {success: [false]}

# Stripe's agent toolkit, which gives an amount but no currency
create_refund:
  check: payment_refund
  arguments:
    payment: [payment_intent, charge]
    amount_minor: amount
  answer:
    refund: id
  failed_if: {status: [failed, canceled]}

# Stripe's MCP server, which has one tool for every request that writes
stripe_api_write:
  only_if: {stripe_api_operation_id: [PostRefunds]}
  check: payment_refund
  arguments:
    payment: [parameters.payment_intent, parameters.charge]
    amount_minor: parameters.amount
  answer:
    refund: id
  failed_if: {status: [failed, canceled]}
stripe_api_read: {ignore: true}
stripe_api_search: {ignore: true}
stripe_api_details: {ignore: true}
