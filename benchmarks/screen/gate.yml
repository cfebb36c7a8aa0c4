# A quick screen for coding models: ten medium tasks. A mean score of 80 is worth a closer look.
suite: cases.yaml
repairs: 1
scorecard: screen
target:
  type: openai
  model: gpt-5.4-mini
