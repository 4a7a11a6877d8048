suites:
  - name: advice
    policy: policy.yaml
    interactions: [conversations.yaml]
