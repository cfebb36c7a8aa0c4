# For a function from rows of {category, amount} to the total of each category.
# The case of 1,000 categories is too large for this file: C-01 has it as a script.
- {name: no rows, args: [[]], expected: {}}
- {name: one row, args: [[{category: A, amount: 100}]], expected: {A: 100}}
- name: two rows of one category
  args: [[{category: A, amount: 100}, {category: A, amount: 200}]]
  expected: {A: 300}
- {name: a zero amount, args: [[{category: A, amount: 0}]], expected: {A: 0}}
- name: two categories of zero
  args: [[{category: A, amount: 0}, {category: B, amount: 0}]]
  expected: {A: 0, B: 0}
