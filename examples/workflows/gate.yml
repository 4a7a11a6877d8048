name: PolicyEval

# No path filter: a required check that does not run blocks the merge.
on:
  pull_request:
    # A change of base branch is an edit, and brings other rules.
    types: [opened, synchronize, reopened, edited]
  merge_group:
  # These two keep the default branch's cache warm. Pull requests read it, also those from forks.
  push:
    branches: [main, master]
  schedule:
    - cron: "17 5 * * 1,4"
  workflow_dispatch:

permissions: {}

jobs:
  policyeval:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    permissions:
      contents: read
      pull-requests: write # for the comment, and to read approvals
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false

      # Outside the checkout, where a pull request cannot put files of its own.
      - uses: actions/cache/restore@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
        with:
          path: ${{ runner.temp }}/policyeval
          key: policyeval-verdicts-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: policyeval-verdicts-

      - uses: policyeval/policyeval-action@v1 # zizmor: ignore[unpinned-uses]
        with:
          config: policyeval.yaml
          cache-dir: ${{ runner.temp }}/policyeval
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}

      - uses: actions/cache/save@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
        if: always()
        with:
          path: ${{ runner.temp }}/policyeval
          key: policyeval-verdicts-${{ github.run_id }}-${{ github.run_attempt }}
