# First: python -m venv .venv && .venv/bin/pip install -r requirements.txt
suite: cases.yaml
concurrency: 1
target:
  type: python
  entry: shop/support.py:agent
  python: .venv/bin/python
  env: {SHOP_MODEL: gpt-5.4-mini}
  watch: [shop]
