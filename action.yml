name: gate
description: Fail the build when an LLM prompt, model or agent does worse than its baseline.
branding:
  icon: shield
  color: green

inputs:
  config:
    description: The path of the config file, from the repository's root.
    default: gate.yml
  mode:
    description: "`check` never writes the history, and `record` does. `auto` records on a push to the default branch and on a schedule, and checks otherwise."
    default: auto
  github-token:
    description: The token that reads the base branch, comments and commits the history.
    default: ${{ github.token }}
  api-key:
    description: The model's API key. It is put in the variable that the target reads its key from, unless that is set already. A target that needs no key leaves it to the judge.
  base-url:
    description: The address of the model's API, in place of the target's `base_url`. A target that is not a model gets it in `OPENAI_BASE_URL`.
  model:
    description: The model to test, in place of the target's `model`.
  threshold:
    description: How far a category's pass rate may fall, such as `0.05` or `5%`, in place of the config's general `threshold`.
  comment:
    description: When to comment on a pull request. It is `always`, `never`, or `on-change`, which adds no comment to a pass with nothing to tell.
    default: always
  history-branch:
    description: The branch that holds only the history. By default `gate-history`, unless the action has been committing this project's records to the default branch, where it then goes on.
  fail-on:
    description: What else counts as a regression, added to the config's `fail_on`. Any of `no_baseline`, `suspect`, `skipped` and `broken`, separated by commas.
  explain:
    description: "`true` looks for the edit that caused a pull request's regression, with up to 400 more calls, and suggests its revert."
    default: "false"
  audit:
    description: "`true` says in the comment which of a pull request's new sentences no case guards. It never blocks, and takes up to about two more calls a case."
    default: "false"
  diff:
    description: "`true` also asks the old version every case of a pull request, and shows the answers that changed in substance. It never blocks, and takes a little over one more call a case."
    default: "false"
  requirements:
    description: A requirements file for a Python agent, its tools or your checks, by its path from the repository's root. The change and the old version each get the packages of their own.
  shard:
    description: Run only this part of the suite, such as `2/4`, and leave the verdict to a job that merges.
  merge:
    description: A folder that holds the `out` folders of all shards. The job joins their runs and gives the verdict.
  out:
    description: The folder for the report, the result and the trials.
    default: .gate/last

outputs:
  verdict:
    description: The run's verdict, which is `pass`, `regression`, `suspect`, `no_baseline`, `inconclusive` or `skipped`.
  pass-rate:
    description: The pass rate over all cases, from 0 to 1. It is empty if nothing was measured.
  regressions:
    description: The categories and metrics that regressed, as a JSON list.
  result:
    description: The path of `result.json`, which has the verdict and the figures for scripts to read.
  report:
    description: The path of `report.md`, the report in Markdown.

runs:
  using: docker
  image: Dockerfile
