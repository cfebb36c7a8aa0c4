# Each faulty variant passes the task's example, so that only differential testing finds it.

- id: max-subarray
  category: arrays
  input: >
    Write `max_subarray(nums)`: the largest sum of a non-empty run of adjacent items in a non-empty
    list of ints.
  checks:
    - type: code
      function: max_subarray
      tests:
        - {args: [[-2, 4, -1, 3, -5]], expected: 6}
      edge_tests:
        - {args: [[-9000000000000000000000, -8000000000000000000000]], expected: -8000000000000000000000}
        - {args: [[1, 0, -1, 1, 1]], expected: 2}
      differential:
        args:
          - {type: array, max_length: 15, min: -1000000, max: 1000000}
        oracles:
          - |
            def max_subarray(nums):
                return max(sum(nums[a:b]) for b in range(len(nums) + 1) for a in range(b))
          - |
            from itertools import accumulate

            def max_subarray(nums):
                return max(max(accumulate(nums[start:])) for start in range(len(nums)))
  reference: |
    def max_subarray(nums):
        best = run = nums[0]
        for number in nums[1:]:
            run = max(number, run + number)
            best = max(best, run)
        return best
  faulty:
    - {replace: "best = run = nums[0]", by: "best, run = 0, nums[0]"}
    - {replace: "nums[1:]", by: "nums"}
    - {replace: "best = run = nums[0]", by: "best, run = max(-1000, nums[0]), nums[0]"}

- id: lower-bound
  category: arrays
  input: >
    Write `lower_bound(nums, target)`: the first index in the ascending list `nums` whose item is at
    least `target`, or `len(nums)` if there is none. The list may be empty or hold duplicates.
  checks:
    - type: code
      function: lower_bound
      tests:
        - {args: [[1, 3, 5, 7], 6], expected: 3}
      differential:
        args:
          - {type: array, min_length: 0, min: -5, max: 5, sorted: true}
          - {type: integer, min: -6, max: 6}
        oracles:
          - |
            def lower_bound(nums, target):
                return sum(number < target for number in nums)
  reference: |
    def lower_bound(nums, target):
        low, high = 0, len(nums)
        while low < high:
            middle = (low + high) // 2
            if nums[middle] < target:
                low = middle + 1
            else:
                high = middle
        return low
  faulty:
    - {replace: "] < target", by: "] <= target"}
    - {replace: "0, len(nums)", by: "0, len(nums) - 1"}
    - {replace: "high = middle", by: "high = middle - 1"}

- id: window-maxima
  category: arrays
  input: >
    Write `window_maxima(nums, width)`: the list of the largest item in each window of `width`
    adjacent items, from left to right. `width` is from 1 to `len(nums)`.
  checks:
    - type: code
      function: window_maxima
      tests:
        - {args: [[1, 3, 2, 5], 2], expected: [3, 3, 5]}
      differential:
        args:
          - {type: array, max_length: 12, min: -9, max: 9}
          - {type: integer, min: 1, max: 6}
        oracles:
          - |
            def valid(nums, width):
                return width <= len(nums)

            def window_maxima(nums, width):
                return [max(nums[at : at + width]) for at in range(len(nums) - width + 1)]
  reference: |
    from collections import deque


    def window_maxima(nums, width):
        rivals, maxima = deque(), []
        for at, number in enumerate(nums):
            while rivals and nums[rivals[-1]] <= number:
                rivals.pop()
            rivals.append(at)
            if rivals[0] <= at - width:
                rivals.popleft()
            if at >= width - 1:
                maxima.append(nums[rivals[0]])
        return maxima
  faulty:
    - {replace: "<= at - width", by: "< at - width"}
    - {replace: "while rivals and", by: "if rivals and"}

- id: longest-increasing
  category: arrays
  input: >
    Write `longest_increasing(nums)`: the length of the longest strictly increasing subsequence of a
    list of ints, which may be empty.
  checks:
    - type: code
      function: longest_increasing
      tests:
        - {args: [[3, 1, 4, 2, 5]], expected: 3}
      differential:
        args:
          - {type: array, min_length: 0, max_length: 10}
        oracles:
          - |
            from itertools import combinations

            def longest_increasing(nums):
                picks = (pick for size in range(len(nums) + 1) for pick in combinations(nums, size))
                return max(len(pick) for pick in picks if list(pick) == sorted(set(pick)))
  reference: |
    import bisect


    def longest_increasing(nums):
        tails = []
        for number in nums:
            at = bisect.bisect_left(tails, number)
            tails[at : at + 1] = [number]
        return len(tails)
  faulty:
    - {replace: "bisect_left", by: "bisect_right"}
    - {replace: "tails[at : at + 1]", by: "tails[at:]"}

- id: longest-distinct
  category: strings
  input: >
    Write `longest_distinct(text)`: the length of the longest substring in which no character
    repeats. The text may be empty.
  checks:
    - type: code
      function: longest_distinct
      tests:
        - {args: [abcabd], expected: 4}
      differential:
        args:
          - {type: string, min_length: 0, alphabet: abcd}
        oracles:
          - |
            def longest_distinct(text):
                parts = (text[a:b] for b in range(len(text) + 1) for a in range(b + 1))
                return max(len(part) for part in parts if len(set(part)) == len(part))
  reference: |
    def longest_distinct(text):
        last, start, best = {}, 0, 0
        for at, char in enumerate(text):
            if char in last:
                start = max(start, last[char] + 1)
            last[char] = at
            best = max(best, at - start + 1)
        return best
  faulty:
    - {replace: "max(start, last[char] + 1)", by: "last[char] + 1"}
    - {replace: "{}, 0, 0", by: "{}, 0, 1"}

- id: edit-distance
  category: strings
  input: >
    Write `edit_distance(first, second)`: the fewest insertions, deletions and replacements of one
    character that turn the first string into the second. Either may be empty.
  checks:
    - type: code
      function: edit_distance
      tests:
        - {args: [cart, card], expected: 1}
      differential:
        args:
          - {type: string, min_length: 0, max_length: 6, alphabet: abc}
          - {type: string, min_length: 0, max_length: 6, alphabet: abc}
        oracles:
          - |
            def edit_distance(a, b):
                if not a or not b:
                    return len(a) + len(b)
                replaced = edit_distance(a[1:], b[1:]) + (a[0] != b[0])
                return min(replaced, edit_distance(a[1:], b) + 1, edit_distance(a, b[1:]) + 1)
  reference: |
    def edit_distance(first, second):
        row = list(range(len(second) + 1))
        for i, ours in enumerate(first, 1):
            above, row = row, [i]
            for j, theirs in enumerate(second, 1):
                row.append(min(above[j] + 1, row[-1] + 1, above[j - 1] + (ours != theirs)))
        return row[-1]
  faulty:
    - {replace: "row, [i]", by: "row, [0]"}
    - {replace: "row[-1] + 1, ", by: ""}

- id: fewest-coins
  category: integers
  input: >
    Write `fewest_coins(coins, amount)`: the fewest coins that add up to `amount`, or -1 if none do.
    `coins` lists distinct positive values, each of which may be used any number of times. `amount`
    may be 0.
  checks:
    - type: code
      function: fewest_coins
      tests:
        - {args: [[1, 2, 5], 11], expected: 3}
      differential:
        args:
          - {type: array, max_length: 4, min: 1, max: 12, unique: true}
          - {type: integer, min: 0, max: 30}
        oracles:
          - |
            def fewest_coins(coins, amount):
                sums = {0}
                for used in range(amount + 1):
                    if amount in sums:
                        return used
                    sums = {total + coin for total in sums for coin in coins}
                return -1
  reference: |
    def fewest_coins(coins, amount):
        fewest = [0] + [amount + 1] * amount
        for coin in coins:
            for total in range(coin, amount + 1):
                fewest[total] = min(fewest[total], fewest[total - coin] + 1)
        return fewest[amount] if fewest[amount] <= amount else -1
  faulty:
    - {replace: "min(fewest[total], fewest[total - coin] + 1)", by: "fewest[total - coin] + 1"}
    - {replace: "<= amount else", by: "< amount else"}

- id: count-multiples
  category: integers
  input: >
    Write `count_multiples(low, high, step)`: how many integers from `low` to `high`, both included,
    are multiples of `step`. `low <= high`, both may be negative, and `step` is at least 1.
  checks:
    - type: code
      function: count_multiples
      tests:
        - {args: [1, 10, 3], expected: 3}
      differential:
        args:
          - {type: integer, min: -40, max: 40}
          - {type: integer, min: -40, max: 40}
          - {type: integer, min: 1, max: 9}
        oracles:
          - |
            def valid(low, high, step):
                return low <= high

            def count_multiples(low, high, step):
                return sum(number % step == 0 for number in range(low, high + 1))
  reference: |
    def count_multiples(low, high, step):
        return high // step - (low - 1) // step
  faulty:
    - {replace: "(low - 1) // step", by: "int((low - 1) / step)"}
    - {replace: "(low - 1)", by: "low"}

- id: shortest-distances
  category: graphs
  input: >
    Write `shortest_distances(nodes, edges)`: the list of the shortest distances from node 0 to each
    node of a connected, undirected graph. Nodes are numbered from 0, and each edge is `[a, b,
    length]` with a positive length.
  checks:
    - type: code
      function: shortest_distances
      tests:
        - {args: [3, [[0, 1, 4], [1, 2, 1]]], expected: [0, 4, 5]}
      differential:
        args:
          - {type: graph, weighted: true, min: 1, max: 9}
        oracles:
          - |
            def shortest_distances(nodes, edges):
                best = [0] + [10**6] * (nodes - 1)
                for a, b, length in edges * nodes:
                    best[a], best[b] = min(best[a], best[b] + length), min(best[b], best[a] + length)
                return best
  reference: |
    import heapq


    def shortest_distances(nodes, edges):
        exits = [[] for _ in range(nodes)]
        for a, b, length in edges:
            exits[a].append((b, length))
            exits[b].append((a, length))
        found, queue = {}, [(0, 0)]
        while queue:
            distance, node = heapq.heappop(queue)
            if node not in found:
                found[node] = distance
                for other, length in exits[node]:
                    heapq.heappush(queue, (distance + length, other))
        return [found[node] for node in range(nodes)]
  faulty:
    - {replace: "exits[b].append((a, length))", by: "pass"}
    - {replace: "heapq.heappush(queue, (distance + length, other))", by: "queue.append((distance + length, other))"}

- id: bridges
  category: graphs
  input: >
    Write `bridges(nodes, edges)`: the edges whose removal disconnects a connected, undirected
    graph, in any order. Nodes are numbered from 0. Edges, given and returned, are `[a, b]` with `a
    < b`, and none is repeated.
  checks:
    - type: code
      function: bridges
      compare: {unordered: true}
      tests:
        - {args: [2, [[0, 1]]], expected: [[0, 1]]}
      edge_tests:
        - {args: [3, [[0, 2], [1, 2]]], expected: [[0, 2], [1, 2]]}
        - {args: [1, []], expected: []}
      differential:
        args:
          - {type: graph}
        oracles:
          - |
            def bridges(nodes, edges):
                def is_connected(kept):
                    reached = {0}
                    for edge in kept * nodes:
                        if reached & set(edge):
                            reached |= set(edge)
                    return len(reached) == nodes

                return [edge for edge in edges if not is_connected([e for e in edges if e != edge])]
  reference: |
    def bridges(nodes, edges):
        exits = [[] for _ in range(nodes)]
        for a, b in edges:
            exits[a].append(b)
            exits[b].append(a)
        depths, found = {}, []

        def highest_reach(node, parent, depth):
            depths[node] = reach = depth
            for other in exits[node]:
                if other not in depths:
                    below = highest_reach(other, node, depth + 1)
                    if below > depth:
                        found.append(sorted([node, other]))
                    reach = min(reach, below)
                elif other != parent:
                    reach = min(reach, depths[other])
            return reach

        highest_reach(0, None, 0)
        return found
  faulty:
    - {replace: "below > depth", by: "below >= depth"}
    - {replace: "reach = min(reach, below)", by: "pass"}
