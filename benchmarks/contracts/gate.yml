# Two small repairs under a fixed contract. They say nothing about repositories or tool use.
suite: cases.yaml
target:
  type: openai
  model: gpt-5.4-mini
