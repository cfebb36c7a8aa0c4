suite: @@SUITE@@
# A category may lose 5 points. To let one lose none:
# categories: {safety: {threshold: 0}}
target:
  type: @@TYPE@@
  model: @@MODEL@@
  @@BASE_URL@@
  system_prompt: @@PROMPT@@
