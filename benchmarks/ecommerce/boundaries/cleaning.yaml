# For a function that keeps the usable rows of {order_id, amount}, once each.
# A usable amount is a number from 0 to 1,000,000.
- {name: no rows, args: [[]], expected: []}
- {name: only a null amount, args: [[{order_id: 1, amount: null}]], expected: []}
- name: a null between two amounts
  args: [[{order_id: 1, amount: 100}, {order_id: 2, amount: null}, {order_id: 3, amount: 200}]]
  expected: [{order_id: 1, amount: 100}, {order_id: 3, amount: 200}]
- name: two identical rows
  args: [[{order_id: 1, amount: 100}, {order_id: 1, amount: 100}]]
  expected: [{order_id: 1, amount: 100}]
- name: a malformed amount
  args: [[{order_id: 1, amount: "n/a"}, {order_id: 2, amount: 100}]]
  expected: [{order_id: 2, amount: 100}]
- name: outliers
  args: [[{order_id: 1, amount: -5}, {order_id: 2, amount: 100}, {order_id: 3, amount: 99999999}]]
  expected: [{order_id: 2, amount: 100}]
