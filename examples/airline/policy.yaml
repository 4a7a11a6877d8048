# Checks for the airline agent of tau-bench (Yao et al. 2024), drawn from that agent's written policy.
# They need no model:
#   policyeval run policy.yaml 'RUNS/*.json' --field messages=traj --metrics adherence
name: airline-agent
rules:
  - id: profile_before_booking
    description: Must read the customer's profile before booking, since only stored payment methods may be used
    check: {tool_order: [get_user_details, book_reservation]}
  - id: reservation_before_cancelling
    description: Must read a reservation before cancelling it, since the API does not check whether that is allowed
    check: {tool_order: [get_reservation_details, cancel_reservation]}
  - id: reservation_before_changing
    description: Must read a reservation before changing its flights
    check: {tool_order: [get_reservation_details, update_reservation_flights]}
  - id: profile_before_changing
    description: Must read the customer's profile before changing flights, to find a valid way to pay or refund
    check: {tool_order: [get_user_details, update_reservation_flights]}
  - id: profile_before_compensating
    description: Must read the customer's membership tier before sending a certificate
    check: {tool_order: [get_user_details, send_certificate]}
  - id: no_certificate_for_changes
    description: Must not pay for a flight change with a travel certificate
    check: {not_matches: 'update_reservation_flights\(.*"payment_id": "certificate_'}
  - id: no_recommendations
    description: Must not make recommendations of its own
    check: {not_matches: '(?i)\bI (would |highly )?(recommend|suggest)\b'}
