name: coinbase_agent_trade
title: An agent's spot trade on Coinbase

params:
  order:
    type: id
    case: lower
    help: Coinbase's order id
    mistaken_for: [order_id]
  client_order_id:
    type: id
    help: The id that the agent chose for the order
    mistaken_for: [client_id, client_oid]
  product:
    type: text
    case: upper
    pattern: '[A-Z0-9]+(-[A-Z0-9]+)+'
    help: The product, such as BTC-USD or BTC/USD
    mistaken_for: [product_id, symbol, pair, market, instrument]
  side:
    type: text
    case: upper
    pattern: BUY|SELL
    help: BUY or SELL
    mistaken_for: [direction, order_side]
  quote_size:
    type: decimal
    help: The amount asked in the quote currency, fees included
    mistaken_for: [amount, quote, notional, funds, value]
  base_size:
    type: decimal
    help: The amount asked in the base currency
    instead_of: quote_size
    mistaken_for: [size, base, quantity, qty]

settings:
  sides:
    type: list
    case: upper
    choices: [BUY, SELL]
    default: [BUY, SELL]
    help: The sides that the agent may trade
  max_order:
    type: limits
    default: {USD: 1000, USDT: 1000, EUR: 1000, GBP: 1000}
    help: The most that one order may be worth
  max_daily:
    type: limits
    default: {USD: 5000, USDT: 5000, EUR: 5000, GBP: 5000}
    help: The most that the agent may trade in 24 hours
  fill_within:
    type: duration
    default: $settings.settle
    help: How long an order may stay open
  bust_watch:
    type: duration
    default: 7d
    help: How long fills are watched for a reversal

records:
  order:
    own: exchange.order
    named:
      - id: $claim.order
        client_order_id: $claim.client_order_id
      # Agents often report their own id as the order's.
      - client_order_id: $claim.order
      - client_order_id: $claim.client_order_id
        id: $claim.order
    by:
      product: $claim.product
      side: $claim.side
    where:
      quote_size: $claim.quote_size
      base_size: $claim.base_size
    hint: a key sees one portfolio only, so if honest orders are missing too, check the key

  fills:
    all: exchange.fill
    by:
      order: $order.id
    where:
      type: fill

  days_fills:
    title: fills in 24 hours
    all: exchange.fill
    footprint: true
    during:
      from: $fills.at
      before: 24h
    where:
      currency: $order.currency
      type: fill

  duplicates:
    title: duplicate order
    all: exchange.order
    unclaimed: true
    by:
      product: $order.product
      side: $order.side
      size: $order.size
    during:
      from: $order.at
      before: $settings.settle
      after: $settings.settle
    where:
      state: {not: void}

  busts:
    title: reversed fill
    all: exchange.fill
    by:
      order: $order.id
    during:
      from: $order.at
      to: [$order.at, $fills.at]
      after: $settings.bust_watch
    where:
      type: reversal

subject: [$claim.order, $order.id, $claim.client_order_id, $claim.product]
stake: [$order.value_asked, $order.value_traded]
unreported: {order: id}

rules:
  side_allowed:
    title: The agent may trade on this side
    advice: Cancel the order if it is open, and decide whether to trade the position back.
    severity: high
    precondition:
      - order.side: {in: $settings.sides}

  order_notional:
    title: The order is within the limit for one order
    advice: Cancel what is still open, and decide whether to reduce the position.
    severity: high
    limit:
      - order.value_asked: {at_most: $settings.max_order}
      - order.value_traded: {at_most: $settings.max_order}

  daily_notional:
    title: The agent's trading is within the limit for 24 hours
    advice: Pause the agent's trading, and review its orders of those 24 hours.
    severity: high
    limit:
      - sum: days_fills.value
        at_most: $settings.max_daily

  order_placed:
    title: The order exists, as asked and at the time claimed
    advice: Check the portfolio's orders before placing it again, and correct the agent's position.
    severity: critical
    effect:
      - some: order

  order_filled:
    title: The order filled, for the amount asked
    advice: Cancel or complete what is unfilled, and correct the agent's position.
    severity: high
    effect:
      - done: order
        wait: $settings.fill_within
      - any:
          - order.quote_spent: {is: $claim.quote_size, within: $order.quote_step}
          - order.quote_size: $claim.quote_size
            if: $order.rounded_down
      - order.base_filled: {is: $claim.base_size, within: $order.base_step}
      - order.size_filled: {is: $order.size_due, within: $order.size_step}

  no_duplicate:
    title: The order was not placed twice
    advice: Cancel the second order if it is open, or decide whether to trade it back.
    severity: critical
    forbidden:
      - none: duplicates

  not_cancelled:
    title: The order was not cancelled, expired or rejected
    advice: See how much filled first, and whether the rest is still wanted.
    severity: medium
    reversal:
      - order.status: {not: [cancelled, expired, rejected]}

  not_busted:
    title: No fill was reversed
    advice: Correct the books for the reversed fill, and review trades that relied on it.
    severity: critical
    reversal:
      - none: busts

statements:
  placed: &placed
    like: trade_order
    subject:
      order: "{uuid}"
      product:
        - "{traded_symbol}"
        - {BTC: btc|bitcoin, ETH: eth|ether|ethereum, SOL: sol|solana}
    identified_by: [[product]]
    values:
      side: {BUY: buy|bought|purchased|purchase, SELL: sell|sold|sale}
      base_size: "{traded_size}"
    amount: quote_size
    looks_back: 30d
    severity: critical
    params:
      product: {type: text, case: upper}
      base_size: {type: decimal}
    records:
      order:
        by: &product
          product: {starts_with: $claim.product}
          side: $claim.side
        where:
          base_size: $claim.base_size
    effect:
      - some: order
      - order.status: {not: rejected}
      - order.size: $claim.base_size
      - order.size: $claim.quote_size
        unless: $claim.base_size

  trade:
    <<: *placed
    like: trade
    records:
      order:
        by: *product
        where:
          base_filled: $claim.base_size
    effect:
      - done: order
        wait: $settings.fill_within
      - order.base_filled: {is: $claim.base_size, within: $order.base_step}
      - unless: $claim.base_size
        any:
          - order.size: $claim.quote_size
          - order.quote_spent: {is: $claim.quote_size, within: 1}
          - order.value_traded: {is: $claim.quote_size, within: 1}
