suites:
  - name: advice
    framework: fca_suitability_v1
    notes: ["*.md"]
  - name: complaints
    framework: complaint-handling.yaml
    notes: [complaints.csv]
    note_column: note
