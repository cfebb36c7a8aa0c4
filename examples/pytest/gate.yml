tests:
  command: pytest evals --junitxml={report}
  rerun: pytest --junitxml={report} {ids}
  watch: [prompt.md]
