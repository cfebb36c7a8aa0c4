# Ten algorithms, each tested against brute force on generated inputs.
suite: cases.yaml
repairs: 2
target:
  type: openai
  model: gpt-5.4-mini
