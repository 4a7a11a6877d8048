framework_id: complaint_handling
name: Complaint call record
version: "1"
regulator: internal
elements:
  - id: problem
    description: What the customer complained about
    required: true
    severity: critical
  - id: deadline
    description: The date by which the customer will hear back
    required: true
    severity: high
    guidance: A date or a number of days is needed.
    examples:
      complies:
        - We will reply by 14 May.
        - She will hear back within five working days.
        - I promised him an answer by Friday.
      violates:
        - The customer was upset about a late delivery.
        - The call lasted ten minutes.
        - I apologised and ended the call.
