name: Gate@@LABEL@@

on:
  pull_request:
  merge_group:
  push:
    branches: [@@BRANCH@@]

permissions: {}

concurrency:
  group: gate@@SUFFIX@@-${{ github.event.pull_request.number || github.sha }}
  cancel-in-progress: true

jobs:
  check:
    name: Check@@LABEL@@
    if: github.event_name != 'push'
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write # for the comment and suggestions
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: @@ACTION@@
        with:
          config: @@CONFIG@@
          # diff: true # shows every answer that changed, in about one more call a case
          # explain: true # finds the harmful edit and suggests its revert, in up to 400 calls
          api-key: ${{ secrets.OPENAI_API_KEY }}
      - name: Keep the page and the transcripts
        if: ${{ !cancelled() }}
        continue-on-error: true # a full store must not block a merge
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: gate@@SUFFIX@@
          path: .gate/last
          include-hidden-files: true
          if-no-files-found: ignore
          overwrite: true

  record:
    name: Record@@LABEL@@
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    permissions:
      contents: write # for the history
      pull-requests: read # for a drop that a comment accepted
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: @@ACTION@@
        with:
          config: @@CONFIG@@
          api-key: ${{ secrets.OPENAI_API_KEY }}
      - name: Keep the page and the transcripts
        if: ${{ !cancelled() }}
        continue-on-error: true # a full store must not block a merge
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: gate@@SUFFIX@@
          path: .gate/last
          include-hidden-files: true
          if-no-files-found: ignore
          overwrite: true
