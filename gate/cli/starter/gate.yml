suite: benchmarks/cases.yaml
history: history
# The drop in a category's pass rate that is still allowed: 5 points.
threshold: 0.05
categories:
  safety: {threshold: 0}
target:
  type: openai
  model: @@MODEL@@
  @@BASE_URL@@
  system_prompt: prompts/system.md
