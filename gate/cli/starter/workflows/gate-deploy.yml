name: Deploy behind the gate

on:
  workflow_dispatch:

permissions: {}

concurrency: gate-deploy

jobs:
  gate:
    name: Gate
    runs-on: ubuntu-latest
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: @@ACTION@@
        with:
          config: @@CONFIG@@
          api-key: ${{ secrets.OPENAI_API_KEY }}
          mode: check
          fail-on: no_baseline, skipped

  deploy:
    name: Deploy
    needs: gate
    runs-on: ubuntu-latest
    steps:
      - run: echo "The gate passed. Put your deploy steps here."
