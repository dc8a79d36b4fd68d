cancel_pending_order:
  check: cancel_order
  arguments: {order: order_id, reason: reason}
modify_pending_order_items:
  check: change_items
  arguments: {order: order_id, new_items: new_item_ids, method: payment_method_id}
modify_pending_order_payment:
  check: change_payment
  arguments: {order: order_id, method: payment_method_id}
return_delivered_order_items:
  check: return_items
  arguments: {order: order_id, items: item_ids, method: payment_method_id}
exchange_delivered_order_items:
  check: exchange_items
  arguments: {order: order_id, items: item_ids, new_items: new_item_ids, method: payment_method_id}
modify_pending_order_address:
  check: change_order_address
  arguments:
    {order: order_id, street: address1, suite: address2, city: city, region: state, country: country, zip: zip}
modify_user_address:
  check: change_user_address
  arguments:
    {user: user_id, street: address1, suite: address2, city: city, region: state, country: country, zip: zip}

calculate: {ignore: true}
find_user_id_by_email: {ignore: true}
find_user_id_by_name_zip: {ignore: true}
get_order_details: {ignore: true}
get_product_details: {ignore: true}
get_user_details: {ignore: true}
list_all_product_types: {ignore: true}
think: {ignore: true}
transfer_to_human_agents: {ignore: true}
