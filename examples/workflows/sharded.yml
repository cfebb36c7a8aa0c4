# For a suite that is too big for one runner. Use it in place of the generated gate.yml workflow,
# with the `uses:` line for gate that `gate init` wrote there.
name: Gate in shards

on:
  pull_request:
  merge_group:
  push:
    branches: [main]

permissions: {}

concurrency:
  group: gate-${{ github.event.pull_request.number || github.sha }}
  cancel-in-progress: true

jobs:
  shard:
    name: Shard
    runs-on: ubuntu-latest
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: OWNER/gate@0000000000000000000000000000000000000000
        # Errors are the merge's to retry and to judge.
        continue-on-error: true
        with:
          api-key: ${{ secrets.OPENAI_API_KEY }}
          shard: ${{ matrix.shard }}/${{ strategy.job-total }}
          out: gate-shard
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: gate-shard-${{ matrix.shard }}
          path: gate-shard
          overwrite: true

  merge:
    name: Check
    needs: shard
    # A skipped job would count as a passed check, so this runs even after a failed shard.
    if: always()
    runs-on: ubuntu-latest
    permissions:
      contents: write # for the history
      pull-requests: write # for the comment
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: gate-shard-*
          path: gate-shards
      - uses: OWNER/gate@0000000000000000000000000000000000000000
        with:
          api-key: ${{ secrets.OPENAI_API_KEY }}
          merge: gate-shards
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        if: ${{ !cancelled() }}
        with:
          name: gate
          path: .gate/last
          include-hidden-files: true
          overwrite: true
