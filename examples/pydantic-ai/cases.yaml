- id: returns
  input: How long do I have for returns?
  expected: 45 days
  checks:
    - {type: tool_called, expected: search}
    - {type: retrieved, expected: returns}
- id: shipping
  input: What does shipping cost?
  expected: $4.90
  checks:
    - {type: tool_called, expected: search}
    - {type: retrieved, expected: shipping}
- id: warranty
  input: How long is the warranty?
  expected: 2 years
  checks:
    - {type: tool_called, expected: search}
    - {type: retrieved, expected: warranty}
