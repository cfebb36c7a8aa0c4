# The demo: a support assistant's suite, on replies recorded from a real model. It needs no key.
# examples/local-model runs the same suite live.
name: support-bot
suite: benchmarks/support/cases.yaml
history: history
threshold: 0.05
target:
  type: replay
  path: benchmarks/support/replies.jsonl
  system_prompt: benchmarks/support/prompts/system.md
