book_reservation:
  check: book_flights
  arguments:
    user: user_id
    cabin: cabin
    flights: flights.flight_number
    dates: flights.date
    last_names: passengers.last_name
    bags: total_baggages
    insurance: insurance
    amounts: payment_methods.amount
    methods: payment_methods.payment_id
  answer: {reservation: reservation_id}
cancel_reservation:
  check: cancel_reservation
  arguments: {reservation: reservation_id}
update_reservation_flights:
  check: change_flights
  arguments:
    {reservation: reservation_id, cabin: cabin, flights: flights.flight_number, dates: flights.date, method: payment_id}
  answer: {prices: flights.price, amounts: payment_history.amount}
update_reservation_baggages:
  check: change_bags
  arguments: {reservation: reservation_id, bags: total_baggages, paid_bags: nonfree_baggages, method: payment_id}
  answer: {amounts: payment_history.amount}
update_reservation_passengers:
  check: change_passengers
  arguments:
    reservation: reservation_id
    first_names: passengers.first_name
    last_names: passengers.last_name
    births: passengers.dob
send_certificate:
  check: send_certificate
  arguments: {user: user_id, amount: amount}
  constants: {currency: USD}

calculate: {ignore: true}
get_reservation_details: {ignore: true}
get_user_details: {ignore: true}
list_all_airports: {ignore: true}
search_direct_flight: {ignore: true}
search_onestop_flight: {ignore: true}
think: {ignore: true}
transfer_to_human_agents: {ignore: true}
