name: Accept a drop@@LABEL@@

# This runs on the default branch, and never checks out or runs the pull request.
on:
  issue_comment: # zizmor: ignore[dangerous-triggers] the gate checks the author's rights
    types: [created]

permissions: {}

jobs:
  accept:
    name: Accept@@LABEL@@
    if: github.event.issue.pull_request && startsWith(github.event.comment.body, '/gate accept')
    runs-on: ubuntu-latest
    concurrency: gate@@SUFFIX@@-accept-${{ github.event.issue.number }}
    permissions:
      actions: write # to rerun the check
      contents: read
      pull-requests: write # to reply
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: @@ACTION@@
        with:
          config: @@CONFIG@@
