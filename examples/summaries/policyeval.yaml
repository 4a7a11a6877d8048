suites:
  - name: digests
    summaries: [digests.yaml]
    thresholds: {coverage: 0.6}
