- id: product
  category: math
  input: What is 25 * 17?
  checks:
    - {type: tool_called, expected: calculate}
    - {type: number, expected: 425}
- id: euros
  category: money
  input: Write 1234.5 euros as a price.
  checks:
    - {type: tool_called, expected: format_money, arguments: {currency: EUR}}
    - {type: contains, expected: '€1,234.50'}
- id: basket
  category: money
  input: What do 3 lamps at 419.5 pounds each cost? Write it as a price.
  checks:
    - {type: tool_order, expected: [calculate, format_money]}
    - {type: contains, expected: '£1,258.50'}
