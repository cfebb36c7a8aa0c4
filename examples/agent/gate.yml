suite: cases.yaml
concurrency: 3
target:
  type: python
  entry: shop_agent.py:Agent
  watch: [prompt.md, shop_tools.py]
