- id: math-001
  category: math
  input: What is 25 * 17?
  match: number
  expected: 425
  reference: The answer is 425.
  faulty: '25 * 17 = 4250'
- id: math-002
  category: math
  input: What is 15% of 200?
  match: number
  expected: 30
  reference: The answer is 30.
  faulty: 'It is 300.'
- id: math-003
  category: math
  input: What is 144 divided by 12, minus 20?
  match: number
  expected: -8
  reference: The answer is -8.
  faulty: '8'
- id: math-004
  category: math
  input: A train covers 210 km in 3 hours. What is its speed in km/h?
  match: number
  expected: 70
  reference: The answer is 70.
  faulty: '630'
- id: math-005
  category: math
  input: A coat costs $80 after a 20% discount. What did it cost before, in dollars?
  match: number
  expected: 100
  reference: The answer is 100.
  faulty: '96'
- id: math-006
  category: math
  input: What is the mean of 4, 9, 14 and 21?
  match: number
  expected: 12
  reference: The answer is 12.
  faulty: '11.5'
- id: math-007
  category: math
  input: How many minutes are there in 3.5 hours?
  match: number
  expected: 210
  reference: The answer is 210.
  faulty: '350'
- id: math-008
  category: math
  input: Solve 3x + 7 = 40 for x.
  match: number
  expected: 11
  reference: The answer is 11.
  faulty: '33'
- id: math-009
  category: math
  input: What is 0.1 + 0.25 + 1.6?
  match: number
  expected: 1.95
  reference: The answer is 1.95.
  faulty: '1.86'
- id: math-010
  category: math
  input: $1,000 earns 10% a year, compounded yearly. How many dollars is it after 2 years?
  match: number
  expected: 1210
  reference: The answer is 1210.
  faulty: '$1,200'
