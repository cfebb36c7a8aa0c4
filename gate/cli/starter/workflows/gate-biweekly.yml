name: Gate every two weeks

on:
  schedule:
    # Cron cannot say "every 14 days", so this is weekly and the action skips every other start.
    - cron: "23 5 * * 1"

permissions: {}

concurrency: gate-biweekly

jobs:
  drift:
    name: Look for drift
    runs-on: ubuntu-latest
    permissions:
      contents: write # for the history
      issues: write # for the drift issue
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: @@ACTION@@
        with:
          config: @@CONFIG@@
          api-key: ${{ secrets.OPENAI_API_KEY }}
