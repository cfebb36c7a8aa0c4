- id: merge-intervals
  category: screen
  input: >
    Merge closed intervals `[start, end]` that overlap or touch, and return them in ascending order.
    The input is in any order and may be empty.
  checks:
    - type: code
      function: merge_intervals
      starter: |
        def merge_intervals(intervals):
            raise NotImplementedError
      keep_signatures: true
      keep_input: true
      tests:
        - {args: [[[1, 3], [2, 6], [8, 10]]], expected: [[1, 6], [8, 10]]}
        - {args: [[[5, 7], [1, 2]]], expected: [[1, 2], [5, 7]]}
      edge_tests:
        - {args: [[]], expected: []}
        - {args: [[[1, 4], [4, 5]]], expected: [[1, 5]]}
        - {args: [[[1, 10], [2, 3]]], expected: [[1, 10]]}
        - {args: [[[6, 8], [1, 2], [3, 4], [2, 3], [7, 7]]], expected: [[1, 4], [6, 8]]}
        - {args: [[[-5, -3], [-2, 0]]], expected: [[-5, -3], [-2, 0]]}
  reference: |
    def merge_intervals(intervals):
        merged = []
        for start, end in sorted(intervals):
            if merged and start <= merged[-1][1]:
                merged[-1][1] = max(merged[-1][1], end)
            else:
                merged.append([start, end])
        return merged
  faulty:
    - {replace: "max(merged[-1][1], end)", by: "end"}
    - {replace: "start <= merged", by: "start < merged"}
    - {replace: "sorted(intervals)", by: "sorted(intervals, key=lambda pair: pair[1])"}

- id: balanced-brackets
  category: screen
  input: >
    Return whether every `(`, `[` and `{` in the text is closed by its own kind of bracket, in the
    right order, and nothing is closed that was not opened. Other characters are ignored.
  checks:
    - type: code
      function: is_balanced
      starter: |
        def is_balanced(text):
            raise NotImplementedError
      keep_signatures: true
      tests:
        - {args: ["a(b[c]{d})"], expected: true}
        - {args: ["(]"], expected: false}
      edge_tests:
        - {args: [""], expected: true}
        - {args: ["(("], expected: false}
        - {args: [")("], expected: false}
        - {args: ["([)]"], expected: false}
        - {args: ["a]"], expected: false}
        - {args: ["{)"], expected: false}
        - {args: ["<(>)"], expected: true}
  reference: |
    def is_balanced(text):
        closers, awaited = {"(": ")", "[": "]", "{": "}"}, []
        for char in text:
            if char in closers:
                awaited.append(closers[char])
            elif char in ")]}" and (not awaited or awaited.pop() != char):
                return False
        return not awaited
  faulty:
    - {replace: "return not awaited", by: "return True"}
    - {replace: "not awaited or awaited.pop() != char", by: "awaited and awaited.pop() != char"}

- id: products-of-others
  category: screen
  input: >
    For each item of a list of ints, return the product of all the other items. The product of no
    items is 1. Items may be 0, and the results must be exact ints however large.
  checks:
    - type: code
      function: products_of_others
      starter: |
        def products_of_others(nums):
            raise NotImplementedError
      keep_signatures: true
      keep_input: true
      compare: {strict_types: true}
      tests:
        - {args: [[1, 2, 3, 4]], expected: [24, 12, 8, 6]}
        - {args: [[-2, 5]], expected: [5, -2]}
      edge_tests:
        - {args: [[]], expected: []}
        - {args: [[7]], expected: [1]}
        - {args: [[2, 0, 3]], expected: [0, 6, 0]}
        - {args: [[0, 0, 3]], expected: [0, 0, 0]}
        - {args: [[9007199254740993, 3]], expected: [3, 9007199254740993]}
  reference: |
    def products_of_others(nums):
        products, running = [], 1
        for number in nums:
            products.append(running)
            running *= number
        running = 1
        for at in reversed(range(len(nums))):
            products[at] *= running
            running *= nums[at]
        return products
  faulty:
    - {replace: "running *= number", by: "running *= number or 1"}

- id: compare-versions
  category: screen
  input: >
    Compare two versions such as `1.10.2`, part by part as numbers. Missing parts count as 0, and
    leading zeros mean nothing. Return -1 if the first is lower, 1 if it is higher, and 0 if they
    are equal.
  checks:
    - type: code
      function: compare_versions
      starter: |
        def compare_versions(first, second):
            raise NotImplementedError
      keep_signatures: true
      tests:
        - {args: ["1.2", "1.3"], expected: -1}
        - {args: ["2.0", "1.9"], expected: 1}
      edge_tests:
        - {args: ["1.10", "1.9"], expected: 1}
        - {args: ["1.0.0", "1"], expected: 0}
        - {args: ["1.01", "1.1"], expected: 0}
        - {args: ["1", "1.0.1"], expected: -1}
        - {args: ["1.0.1", "1"], expected: 1}
        - {args: ["1.1", "1.10"], expected: -1}
        - {args: ["3.0", "1.0.9"], expected: 1}
  reference: |
    from itertools import zip_longest


    def compare_versions(first, second):
        for ours, theirs in zip_longest(first.split("."), second.split("."), fillvalue="0"):
            if int(ours) != int(theirs):
                return 1 if int(ours) > int(theirs) else -1
        return 0
  faulty:
    - {replace: "int(ours) > int(theirs)", by: "ours > theirs"}
    - {replace: "1 if int(ours) > int(theirs) else -1", by: "int(ours) - int(theirs)"}

- id: spiral-order
  category: screen
  input: >
    Return the items of a rectangular matrix, a list of rows, in clockwise spiral order from the top
    left corner. The matrix may be `[]`.
  checks:
    - type: code
      function: spiral_order
      starter: |
        def spiral_order(matrix):
            raise NotImplementedError
      keep_signatures: true
      keep_input: true
      tests:
        - {args: [[[1, 2], [3, 4]]], expected: [1, 2, 4, 3]}
        - {args: [[[1, 2, 3], [4, 5, 6], [7, 8, 9]]], expected: [1, 2, 3, 6, 9, 8, 7, 4, 5]}
      edge_tests:
        - {args: [[]], expected: []}
        - {args: [[[1, 2, 3]]], expected: [1, 2, 3]}
        - {args: [[[1], [2], [3]]], expected: [1, 2, 3]}
        - {args: [[[1, 2], [3, 4], [5, 6]]], expected: [1, 2, 4, 6, 5, 3]}
        - args: [[[1, 2, 3, 4], [5, 6, 7, 8], [9, 10, 11, 12]]]
          expected: [1, 2, 3, 4, 8, 12, 11, 10, 9, 5, 6, 7]
        - args: [[[1, 2, 3], [4, 5, 6], [7, 8, 9], [0, 1, 2], [3, 4, 5]]]
          expected: [1, 2, 3, 6, 9, 2, 5, 4, 3, 0, 7, 4, 5, 8, 1]
  reference: |
    def spiral_order(matrix):
        items = []
        while matrix:
            items += matrix[0]
            matrix = list(zip(*matrix[1:]))[::-1]
        return items
  faulty:
    - {replace: "items += matrix[0]\n        matrix = list(zip(*matrix[1:]))", by: "items += matrix.pop(0)\n        matrix = list(zip(*matrix))"}

- id: top-words
  category: screen
  input: >
    Return the `count` most frequent words of a list, the most frequent first. Words that are
    equally frequent go in alphabetical order. If there are fewer distinct words, return them all.
  checks:
    - type: code
      function: top_words
      starter: |
        def top_words(words, count):
            raise NotImplementedError
      keep_signatures: true
      keep_input: true
      tests:
        - {args: [[a, b, a, c, a, b], 2], expected: [a, b]}
        - {args: [[x, y, y], 1], expected: [y]}
      edge_tests:
        - {args: [[], 3], expected: []}
        - {args: [[b, a, c], 2], expected: [a, b]}
        - {args: [[a, a], 5], expected: [a]}
        - {args: [[a], 0], expected: []}
        - {args: [[z, z, z, y, y, b, b, a], 3], expected: [z, b, y]}
  reference: |
    from collections import Counter


    def top_words(words, count):
        times = Counter(words)
        return sorted(times, key=lambda word: (-times[word], word))[:count]
  faulty:
    - {replace: "(-times[word], word)", by: "-times[word]"}
    - replace: "key=lambda word: (-times[word], word))"
      by: "key=lambda word: (times[word], word), reverse=True)"

- id: count-subarrays
  category: screen
  input: >
    Count the non-empty runs of adjacent items in a list of ints whose sum is `target`. Items may be
    negative or 0.
  checks:
    - type: code
      function: count_subarrays
      starter: |
        def count_subarrays(nums, target):
            raise NotImplementedError
      keep_signatures: true
      keep_input: true
      tests:
        - {args: [[1, 1, 1], 2], expected: 2}
        - {args: [[1, 2, 3], 3], expected: 2}
      edge_tests:
        - {args: [[], 0], expected: 0}
        - {args: [[0, 0, 0], 0], expected: 6}
        - {args: [[3, -3, 3], 3], expected: 3}
        - {args: [[1000000000, 1000000000], 2000000000], expected: 1}
        - {args: [[-1, -1, 1], -1], expected: 3}
        - {args: [[5], 0], expected: 0}
  reference: |
    def count_subarrays(nums, target):
        seen, total, runs = {0: 1}, 0, 0
        for number in nums:
            total += number
            runs += seen.get(total - target, 0)
            seen[total] = seen.get(total, 0) + 1
        return runs
  faulty:
    - {replace: "seen.get(total, 0) + 1", by: "1"}
    - {replace: "{0: 1}", by: "{}"}

- id: expand-repeats
  category: screen
  input: >
    Expand a text in which `N[part]` stands for the part repeated N times, so that `2[ab]c` gives
    `ababc`. N may be 0 or have several digits, and repeats may be nested. The text is well formed,
    and digits appear only as counts.
  checks:
    - type: code
      function: expand_repeats
      starter: |
        def expand_repeats(text):
            raise NotImplementedError
      keep_signatures: true
      tests:
        - {args: ["2[ab]c"], expected: ababc}
        - {args: ["x3[y]"], expected: xyyy}
      edge_tests:
        - {args: [""], expected: ""}
        - {args: ["2[a2[b]]"], expected: abbabb}
        - {args: ["11[z]"], expected: zzzzzzzzzzz}
        - {args: ["a0[b]c"], expected: ac}
        - {args: ["a2[b]c3[d2[e]f]g"], expected: abbcdeefdeefdeefg}
  reference: |
    def expand_repeats(text):
        outer, current, times = [], "", 0
        for char in text:
            if char.isdigit():
                times = times * 10 + int(char)
            elif char == "[":
                outer.append((current, times))
                current, times = "", 0
            elif char == "]":
                before, repeats = outer.pop()
                current = before + current * repeats
            else:
                current += char
        return current
  faulty:
    - {replace: "times * 10 + int(char)", by: "int(char)"}
    - {replace: "before + current * repeats", by: "(before + current) * repeats"}

- id: count-islands
  category: screen
  input: >
    Count the islands in a rectangular grid of 0 (water) and 1 (land). Land cells belong together if
    they share a side, not just a corner. The grid may be `[]`.
  checks:
    - type: code
      function: count_islands
      starter: |
        def count_islands(grid):
            raise NotImplementedError
      keep_signatures: true
      keep_input: true
      tests:
        - {args: [[[1, 1, 0], [0, 0, 0], [0, 1, 1]]], expected: 2}
        - {args: [[[0, 0], [0, 0]]], expected: 0}
      edge_tests:
        - {args: [[]], expected: 0}
        - {args: [[[1, 0], [0, 1]]], expected: 2}
        - {args: [[[1, 0, 1]]], expected: 2}
        - {args: [[[1, 0, 1], [1, 1, 1]]], expected: 1}
        - {args: [[[0, 0, 1], [1, 1, 1]]], expected: 1}
        - {args: [[[1], [0], [1]]], expected: 2}
        - {args: [[[1, 1, 1], [1, 0, 1], [1, 1, 1]]], expected: 1}
        - {args: [[[0, 1], [1, 1]]], expected: 1}
        - {args: [[[0, 0, 0, 1], [1, 1, 1, 1]]], expected: 1}
  reference: |
    def count_islands(grid):
        land = {(i, j) for i, row in enumerate(grid) for j, cell in enumerate(row) if cell}
        islands = 0
        while land:
            islands += 1
            shore = [min(land)]
            while shore:
                i, j = shore.pop()
                if (i, j) in land:
                    land.remove((i, j))
                    shore += [(i + 1, j), (i, j + 1), (i - 1, j), (i, j - 1)]
        return islands
  faulty:
    - {replace: ", (i - 1, j), (i, j - 1)", by: ""}
    - {replace: "(i, j - 1)]", by: "(i, j - 1), (i + 1, j + 1)]"}

- id: can-finish
  category: screen
  input: >
    Tasks are numbered from 0 to `tasks - 1`. Each pair `[first, then]` says that one must be done
    before another. Return whether all tasks can be done. A pair may be repeated, or name one task
    twice.
  checks:
    - type: code
      function: can_finish
      starter: |
        def can_finish(tasks, pairs):
            raise NotImplementedError
      keep_signatures: true
      keep_input: true
      tests:
        - {args: [3, [[0, 1], [1, 2]]], expected: true}
        - {args: [2, [[0, 1], [1, 0]]], expected: false}
      edge_tests:
        - {args: [0, []], expected: true}
        - {args: [1, [[0, 0]]], expected: false}
        - {args: [2, [[0, 1], [0, 1]]], expected: true}
        - {args: [4, [[0, 1], [0, 2], [1, 3], [2, 3]]], expected: true}
        - {args: [3, [[1, 2], [2, 1]]], expected: false}
        - {args: [3, [[0, 1], [1, 2], [2, 0]]], expected: false}
        - {args: [6, [[0, 1], [1, 2], [2, 3], [3, 4], [4, 5], [5, 1]]], expected: false}
        - {args: [4, [[3, 2], [2, 1], [1, 0], [3, 0]]], expected: true}
  reference: |
    def can_finish(tasks, pairs):
        waiting, after = [0] * tasks, [[] for _ in range(tasks)]
        for first, then in pairs:
            waiting[then] += 1
            after[first].append(then)
        done = [task for task in range(tasks) if not waiting[task]]
        for task in done:
            for then in after[task]:
                waiting[then] -= 1
                if not waiting[then]:
                    done.append(then)
        return len(done) == tasks
  faulty:
    - {replace: "len(done) == tasks", by: "bool(done) or not tasks"}
    - replace: "len(done) == tasks"
      by: "not any([then, first] in pairs for first, then in pairs)"
