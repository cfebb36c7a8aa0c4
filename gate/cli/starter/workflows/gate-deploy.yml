name: Deploy behind the gate@@LABEL@@

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions: {}

concurrency: gate@@SUFFIX@@-deploy

jobs:
  gate:
    name: Gate
    runs-on: ubuntu-latest
    permissions:
      contents: read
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

  deploy:
    name: Deploy
    needs: gate
    runs-on: ubuntu-latest
    steps:
      - run: echo "The gate passed. Put your deploy steps here."
