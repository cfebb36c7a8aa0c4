name: Gate

on:
  pull_request:
  merge_group:
  push:
    branches: [@@BRANCH@@]

permissions: {}

concurrency:
  group: gate-${{ github.event.pull_request.number || github.sha }}
  cancel-in-progress: true

jobs:
  check:
    name: Check
    if: github.event_name != 'push'
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write # for the comment
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: @@ACTION@@
        with:
          config: @@CONFIG@@
          api-key: ${{ secrets.OPENAI_API_KEY }}

  record:
    name: Record
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    permissions:
      contents: write # for the history
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: @@ACTION@@
        with:
          config: @@CONFIG@@
          api-key: ${{ secrets.OPENAI_API_KEY }}
