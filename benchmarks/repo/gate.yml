# Changes to a small order service, judged after up to two rounds of feedback. To see whether a
# project brief helps, run it again with --set target.prompt=prompts/brief.md.
suite: cases.yaml
repairs: 2
scorecard: repository
target:
  type: openai
  model: gpt-5.4-mini
  prompt: prompts/plain.md
