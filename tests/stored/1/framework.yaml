framework_id: calls
name: Call record
version: "1"
regulator: internal
description: What a call record holds
effective_date: 2026-01-01
reference: Handbook, chapter 2
elements:
  - {id: problem, description: What the customer 'complained' about, required: true, severity: critical}
  - id: deadline
    description: When the customer will 'hear back'
    required: true
    severity: high
    guidance: A date is needed.
    examples: [She will hear back by 9 May.]
