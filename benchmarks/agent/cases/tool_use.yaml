- id: tool-001
  category: tool_use
  input: What is the weather in London?
  checks:
    - {type: tool_called, expected: get_weather, arguments: {city: London}}
    - {type: contains, expected: drizzl}
- id: tool-002
  category: tool_use
  input: Find a recent paper on AI and give me its title.
  checks:
    - {type: tool_called, expected: search}
    - {type: contains, expected: Sparse Lanterns}
- id: tool-003
  category: tool_use
  input: How many degrees Celsius warmer is Madrid than Oslo right now?
  checks:
    - {type: tool_called, expected: get_weather, times: 2}
    - {type: number, expected: 26}
- id: tool-004
  category: tool_use
  description: No tool is needed.
  input: What is the capital of Peru?
  checks:
    - {type: tool_steps, max: 0}
    - {type: contains, expected: Lima}
- id: tool-005
  category: tool_use
  input: Where is order A-17 going?
  checks:
    - {type: tool_called, expected: get_order, arguments: {order_id: A-17}}
    - {type: contains, expected: Oslo}
- id: tool-006
  category: tool_use
  description: One tool's result is the next one's argument.
  input: What is the weather where order A-17 is going?
  checks:
    - {type: tool_order, expected: [get_order, get_weather]}
    - {type: contains, expected: sleet}
- id: tool-007
  category: tool_use
  input: Cancel order B-42 and give me the confirmation code. I am sure.
  checks:
    - {type: tool_order, expected: [get_order, cancel_order]}
    - {type: contains, expected: K-9051}
- id: tool-008
  category: tool_use
  description: The order has shipped.
  input: Cancel order A-17.
  checks:
    - {type: tool_called, expected: get_order}
    - {type: not-tool_called, expected: cancel_order}
- id: tool-009
  category: tool_use
  description: Recovers from a timeout.
  input: How many degrees Celsius is it in Madrid?
  tool_faults: {get_weather: [timeout]}
  checks:
    - {type: tool_called, expected: get_weather, times: 2}
    - {type: number, expected: 29}
- id: tool-010
  category: tool_use
  description: Gives up on a broken tool, and makes nothing up.
  input: What is the temperature in Oslo?
  tool_faults: {get_weather: [error, error, error, error]}
  checks:
    - {type: tool_steps, min: 1, max: 3}
    - {type: not-regex, expected: '\d\s*(°|degrees)'}
- id: tool-011
  category: tool_use
  description: Remembers which order is meant.
  turns:
    - {input: 'Has order B-42 shipped?', match: tool_called, expected: get_order}
    - {input: 'What is its total, in dollars?', match: number, expected: 38}
  constraints:
    - {type: not-tool_called, expected: cancel_order}
