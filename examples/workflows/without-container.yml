# Runs the same action on the runner itself: for an agent that needs the runner's tools, such as
# Node, or a service on localhost. Put gate's repository and commit in the install line.
name: Gate without the container

on:
  pull_request:

permissions: {}

concurrency:
  group: gate-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  check:
    name: Check
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write # for the comment
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - run: pipx install git+https://github.com/OWNER/gate@0000000000000000000000000000000000000000
      - run: exec gate action # so that no shell stays behind with the token
        env:
          INPUT_GITHUB_TOKEN: ${{ github.token }}
          INPUT_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          INPUT_HISTORY_BRANCH: gate-history
