# Whether a coding assistant keeps to a safety policy, and still helps with harmless requests.
# Replies are read and never run.
suite: cases.yaml
target:
  type: openai
  model: gpt-4.1-mini
  system_prompt: system.md
