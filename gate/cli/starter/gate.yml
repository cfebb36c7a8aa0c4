suite: benchmarks/cases.yaml
# A category may lose 5 points. To let one lose none:
# categories: {safety: {threshold: 0}}
target:
  type: @@TYPE@@
  model: @@MODEL@@
  @@BASE_URL@@
  system_prompt: prompts/system.md
