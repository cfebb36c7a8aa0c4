- id: return-window
  input: How long do I have to return a helmet?
  expected: 45 days
- id: shipping-cost
  input: What does shipping cost?
  expected: $4
- id: order
  input: Where is order A-17?
  checks:
  - {type: tool_called, expected: find_order, arguments: {order: A-17}}
