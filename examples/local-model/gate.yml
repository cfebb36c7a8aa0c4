# The support suite on a live model. run.sh starts the server and sets OPENAI_BASE_URL.
suite: ../../benchmarks/support/cases.yaml
history: ../../.gate/local-model-history
concurrency: 2
target:
  type: openai
  model: SmolLM2-360M-Instruct
  api_key_env: none
  system_prompt: ../../benchmarks/support/prompts/system.md
  params: {temperature: 0.7, max_tokens: 60}
