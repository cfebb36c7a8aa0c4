name: gate
description: Fail the build when an LLM prompt, model or agent does worse than its baseline.
branding:
  icon: shield
  color: green

inputs:
  config:
    description: The config file, from the repository's root.
    default: gate.yml
  mode:
    description: "`check` never writes the history, and `record` does. `auto` records on a push to the default branch and on a schedule, and checks otherwise."
    default: auto
  github-token:
    description: The token that reads the base branch, comments and commits the history.
    default: ${{ github.token }}
  api-key:
    description: The model's API key. It is put in the variable that the target's `api_key_env` names, or else in `OPENAI_API_KEY`. A target that needs no key leaves it to the judge.
  base-url:
    description: Overrides the target's `base_url`.
  model:
    description: Overrides the target's `model`.
  threshold:
    description: Overrides the config's general `threshold`.
  comment:
    description: "`always`, `never`, or `on-change`, which adds no comment to a pass with nothing to tell."
    default: always
  history-branch:
    description: A data-only branch to keep the history on, for when the default branch is protected.
  fail-on:
    description: What else fails the job, from `no_baseline`, `suspect`, `skipped` and `broken`.
  explain:
    description: "`true` looks for the edit that caused a pull request's regression, with up to 400 more calls, and suggests its revert."
    default: "false"
  audit:
    description: "`true` says in the comment which of a pull request's new sentences no case guards. It never blocks, and takes up to about two more calls a case."
    default: "false"
  requirements:
    description: A pip requirements file to install for a Python agent or its tools.
  shard:
    description: Run only this part of the suite, such as `2/4`, and leave the verdict to a job that merges.
  merge:
    description: A folder that holds the `out` folders of all shards.
  out:
    description: The folder for the report, the result and the trials.
    default: .gate/last

outputs:
  verdict:
    description: "`pass`, `regression`, `suspect`, `no_baseline`, `inconclusive` or `skipped`."
  pass-rate:
    description: The pass rate over all cases, from 0 to 1.
  regressions:
    description: The categories and metrics that regressed, as a JSON list.
  result:
    description: The path of `result.json`.
  report:
    description: The path of `report.md`.

runs:
  using: docker
  image: Dockerfile
