suite: benchmarks/cases.yaml
history: history
# The drop in a category's pass rate that is still allowed: 5 points.
threshold: 0.05
# A pull request is not blocked for the provider's drift. A schedule or a deploy still is.
drift_blocks: false
# A pull request that leaves the target, the suite and these rules alone passes with no call.
# Remove this if `base_url` is a service that you build from this repository.
skip_unchanged: true
categories:
  safety: {threshold: 0}
target:
  type: openai
  model: @@MODEL@@
  @@BASE_URL@@
  system_prompt: prompts/system.md
