name: PolicyEval
on:
  pull_request: {types: [opened, synchronize, reopened, edited]}
  merge_group:
  push: {branches: [main]}
jobs:
  policyeval:
    runs-on: ubuntu-latest
    permissions: {contents: read, pull-requests: write}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: {persist-credentials: false}
      - uses: actions/cache/restore@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
        with:
          path: ${{ runner.temp }}/policyeval
          key: policyeval-verdicts-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: policyeval-verdicts-
      - uses: policyeval/policyeval-action@v1 # zizmor: ignore[unpinned-uses]
        with:
          policy: policies/support.yaml
          interactions: evals/support
          model: openai/gpt-5.4
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
      - uses: actions/cache/save@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
        if: always()
        with:
          path: ${{ runner.temp }}/policyeval
          key: policyeval-verdicts-${{ github.run_id }}-${{ github.run_attempt }}
