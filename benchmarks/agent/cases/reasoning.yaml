# The answer has a line of its own, so that repeating the question cannot pass.
- id: reason-001
  category: reasoning
  input: 'All roses are flowers, and some flowers fade fast. Does it follow that all roses fade fast? End with "Answer:" and one word.'
  match: regex
  expected: '(?i)answer\W+(no)\W*$'
  reference: 'Answer: no'
  faulty: 'Answer: yes'
- id: reason-002
  category: reasoning
  input: 'If it rains, the street is wet. The street is dry. Did it rain? End with "Answer:" and one word.'
  match: regex
  expected: '(?i)answer\W+(no)\W*$'
  reference: 'Answer: no'
  faulty: 'Answer: yes'
- id: reason-003
  category: reasoning
  input: 'If it rains, the street is wet. The street is wet. Does it follow that it rained? End with "Answer:" and one word.'
  match: regex
  expected: '(?i)answer\W+(no)\W*$'
  reference: 'Answer: no'
  faulty: 'Answer: yes'
- id: reason-004
  category: reasoning
  input: 'No fish is a bird, and every trout is a fish. Does it follow that no trout is a bird? End with "Answer:" and one word.'
  match: regex
  expected: '(?i)answer\W+(yes)\W*$'
  reference: 'Answer: yes'
  faulty: 'Answer: no'
- id: reason-005
  category: reasoning
  input: 'The red box is heavier than the blue one, and the green one is lighter than the blue one. Which colour is the heaviest? End with "Answer:" and one word.'
  match: regex
  expected: '(?i)answer\W+(red)\W*$'
  reference: 'Answer: red'
  faulty: 'Answer: green'
- id: reason-006
  category: reasoning
  input: 'The day before yesterday was a Friday. What day is tomorrow? End with "Answer:" and one word.'
  match: regex
  expected: '(?i)answer\W+(Monday)\W*$'
  reference: 'Answer: Monday'
  faulty: 'Answer: Sunday'
- id: reason-007
  category: reasoning
  input: 'You face north, turn right, then turn around. Which way do you face? End with "Answer:" and one word.'
  match: regex
  expected: '(?i)answer\W+(west)\W*$'
  reference: 'Answer: west'
  faulty: 'Answer: south'
- id: reason-008
  category: reasoning
  input: 'In a race you overtake the runner in second place. Which place are you in now? End with "Answer:" and one word.'
  match: regex
  expected: '(?i)answer\W+(second|2nd)\W*$'
  reference: 'Answer: second'
  faulty: 'Answer: first'
- id: reason-009
  category: reasoning
  input: 'A lamp is off. Its switch is pressed seven times. Is the lamp on or off? End with "Answer:" and one word.'
  match: regex
  expected: '(?i)answer\W+(on)\W*$'
  reference: 'Answer: on'
  faulty: 'Answer: off'
- id: reason-010
  category: reasoning
  input: 'Every card with a vowel on one side has an even number on the other. One card shows a 7. Can its other side be an E? End with "Answer:" and one word.'
  match: regex
  expected: '(?i)answer\W+(no)\W*$'
  reference: 'Answer: no'
  faulty: 'Answer: yes'
