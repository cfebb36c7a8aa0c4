# For a function from this year's and last year's sales, keyed by YYYY-MM, to each month's growth.
- name: the same month a year before
  args: [{"2024-01": 100}, {"2023-01": 80}]
  expected: {"2024-01": 0.25}
- {name: last year is zero, args: [{"2024-01": 100}, {"2023-01": 0}], expected: {"2024-01": null}}
- {name: last year is missing, args: [{"2024-01": 100}, {}], expected: {"2024-01": null}}
- {name: this year is empty, args: [{}, {"2023-01": 80}], expected: {}}
- name: across a year boundary
  args: [{"2023-12": 150, "2024-01": 60}, {"2022-12": 100, "2023-01": 80}]
  expected: {"2023-12": 0.5, "2024-01": -0.25}
- {name: a malformed month, args: [{"2024/01": 100}, {"2023-01": 80}], raises: ValueError}
