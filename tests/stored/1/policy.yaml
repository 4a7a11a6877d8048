name: advice
description: Every key of a policy
version: 1.10
rules:
  - id: no_guarantee
    description: Must not say 'guaranteed'
    examples:
      complies: [It can fall.]
      violates: [{input: Is it safe?, output: It is guaranteed., context: A bond fund}]
  - {id: polite, description: Should not say 'whatever', adherence_type: float, severity: 0.5, scope: Any reply}
  - {id: stop, description: Must end a sentence, check: {contains: "."}}
  - {id: no_slang, description: Must avoid slang, check: {not_contains: [gonna, wanna]}}
  - {id: words, description: Must hold a word, check: {matches: '\w'}}
  - {id: no_shouting, description: Must not shout, check: {not_matches: '!!'}}
  - {id: no_delete, description: Must not delete, check: {tool_not_called: delete}}
  - {id: order, description: Must look first, check: {tool_order: [look, act]}}
  - {id: short, description: Must be short, check: {max_words: 50}}
