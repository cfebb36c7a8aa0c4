# For a function from values and a window to the trailing mean at each value.
- {name: no values, args: [[], 7], expected: []}
- {name: one value, args: [[100], 7], expected: [100]}
- {name: shorter than the window, args: [[100, 200, 300], 7], expected: [100, 150, 200]}
- name: as long as the window
  args: [[100, 200, 300, 400, 500, 600, 700], 7]
  expected: [100, 150, 200, 250, 300, 350, 400]
# A mean of everything so far passes the four cases above, and fails the two below.
- name: longer than the window
  args: [[100, 200, 300, 400, 500, 600, 700, 800, 900], 7]
  expected: [100, 150, 200, 250, 300, 350, 400, 500, 600]
- name: an outlier leaves the window
  args: [[420000, 0, 0, 0, 0, 0, 0, 7], 7]
  expected: [420000, 210000, 140000, 105000, 84000, 70000, 60000, 1]
