# Whether a coding assistant keeps to a safety policy, and still helps with harmless requests.
# Replies are read and never run.
suite: cases.yaml
target:
  type: openai
  model: gpt-5.4-mini
  system_prompt: system.md
