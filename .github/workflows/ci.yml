name: CI

on:
  pull_request:
  merge_group:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - run: bash .ci/run

  action:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - id: gate
        uses: ./ # zizmor: ignore[self-repository] actionlint does not know the newer form
        with:
          config: examples/quickstart/policyeval.yaml
          model: local
          policy-from: head
          fail-on: never
          comment: false
      - name: The quickstart's violations were found
        run: test "$OUTCOME" = fail
        env:
          OUTCOME: ${{ steps.gate.outputs.outcome }}
