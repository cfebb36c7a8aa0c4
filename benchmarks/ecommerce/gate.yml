# 45 coding tasks from an online shop: calculations, data processing, reports, bug fixes and
# optimisation. A model gets a first try and four repairs. Tasks share the tests in boundaries/.
suite: tasks
repairs: 4
scorecard: quality
target:
  type: openai
  model: gpt-5.4-mini
