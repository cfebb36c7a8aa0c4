# A prompt with no cases. The replies were recorded from SmolLM2-1.7B-Instruct, as author and target.
name: bike-shop
suite: generated.yaml
allow_truncated: true # they were cut short, to record them faster
target:
  type: replay
  path: replies.jsonl
  system_prompt: system.md
