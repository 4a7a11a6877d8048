model: openai/gpt-5.4
votes: 3
min_pass_rate: 0.9
mask_pii: false
threshold: 0.7
suites:
  - name: advice
    policy: policy.yaml
    interactions: [cases.yaml]
    fields: {output: answer}
    metrics: both
    adherence_weight: 2
    coverage_weight: 1
    eval_mode: batch
    system_prompt: Be strict.
  - name: prompt
    policy: policy.yaml
    interactions: questions.yaml
    generate: {model: openai/gpt-5.4-mini, system_prompt_file: prompt.md, temperature: 0}
  - name: calls
    framework: framework.yaml
    notes: [notes.csv]
    note_column: note
    pass_policy: {required_pass_threshold: 0.7}
    custom_instruction: Be strict.
  - name: digests
    summaries: [digests.yaml]
    summary_metrics: [coverage, factual_consistency]
    thresholds: {coverage: 0.5}
    custom_prompt_instructions: {coverage: Count each figure.}
waivers:
  - {case: silent, rule: (case), kind: not_judged, reason: Recorder fault, owner: platform, expires: 2999-01-01}
  - {case: promise, quote: I promise a call, reason: Agreed, owner: support, expires: 2999-01-01}
  - {suite: advice, case: rude, rule: polite, digest: "ea12372d9dec", reason: In review, owner: support, expires: 2999-01-01}
