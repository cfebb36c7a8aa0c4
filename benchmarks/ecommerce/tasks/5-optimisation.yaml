# Each starter gives the right results, and fails only because its time grows as n^2.
- id: O-01
  category: optimisation
  input: >
    `first_order_flags(orders)` is too slow for a year of orders. Make it O(n log n) or better, with
    the same results. Orders are `[customer, time]` pairs of ints, in any order. Return a list that
    has `True` for each order that is its customer's earliest and `False` for the others. If several
    of a customer's orders share the earliest time, only the first in the list is `True`. No orders
    give `[]`.
  checks:
    - type: code
      function: first_order_flags
      keep_signatures: true
      keep_input: true
      starter: |
        def first_order_flags(orders):
            flags = []
            for index, (customer, time) in enumerate(orders):
                own = [(when, at) for at, (who, when) in enumerate(orders) if who == customer]
                flags.append(min(own) == (time, index))
            return flags
      tests:
        - {args: [[[1, 10], [2, 11], [1, 12]]], expected: [true, true, false]}
        - {args: [[[1, 30], [1, 20]]], expected: [false, true]}
      edge_tests:
        - {args: [[]], expected: []}
      hidden_tests:
        - {args: [[[4, 9], [4, 0], [5, 0], [4, 0]]], expected: [false, true, true, false]}
        - {args: [[[1, 9], [1, 2], [1, 5]]], expected: [false, true, false]}
      growth:
        args: "[[[i % (n // 2), i * 7919 % n] for i in range(n)]]"
        n: 350
  reference: |
    def first_order_flags(orders):
        """Whether each order is its customer's first."""
        firsts = {}
        for index, (customer, time) in enumerate(orders):
            if customer not in firsts or time < orders[firsts[customer]][1]:
                firsts[customer] = index
        return [firsts[customer] == index for index, (customer, _) in enumerate(orders)]
  faulty:
    - {replace: "time < orders", by: "time <= orders"}

- id: O-02
  category: optimisation
  input: >
    `range_revenue(sales, queries)` is too slow when a dashboard asks for many wide ranges. Make it
    O(n log n) or better in the size of both lists, with the same results. Sales are `[time, cents]`
    pairs of ints in any order; times may repeat and lie far apart, and refunds are negative. For
    each query `[start, end]`, give the total of the sales from `start` to `end`, both included.
    That is 0 if there are none or `end` is before `start`. Return the totals in the queries' order.
  checks:
    - type: code
      function: range_revenue
      keep_signatures: true
      keep_input: true
      starter: |
        def range_revenue(sales, queries):
            return [
                sum(cents for time, cents in sales if start <= time <= end)
                for start, end in queries
            ]
      tests:
        - {args: [[[5, 100], [1, 10], [9, 1]], [[1, 5], [2, 20], [6, 8]]], expected: [110, 101, 0]}
      edge_tests:
        - {args: [[], [[0, 9]]], expected: [0]}
        - {args: [[[5, 100]], [[9, 1]]], expected: [0]}
      hidden_tests:
        - args: [[[3, 50], [1700000000000, 7], [3, -80]], [[3, 3], [0, 1700000000000]]]
          expected: [-30, -23]
      growth:
        args: >-
          [[[i * 7919 % n, i % 90] for i in range(n)], [[i // 4, n - i // 3] for i in range(n)]]
        n: 320
  reference: |
    from bisect import bisect_left, bisect_right
    from itertools import accumulate


    def range_revenue(sales, queries):
        """Each range's total, as the difference of two running totals."""
        ordered = sorted(sales)
        times = [time for time, _ in ordered]
        running = [0, *accumulate(cents for _, cents in ordered)]
        totals = []
        for start, end in queries:
            low, high = bisect_left(times, start), bisect_right(times, end)
            totals.append(running[high] - running[low] if low < high else 0)
        return totals
  faulty:
    - {replace: "bisect_right(times, end)", by: "bisect_left(times, end)"}
    - {replace: " if low < high else 0", by: ""}

- id: O-03
  category: optimisation
  input: >
    `lowest_prior_prices(prices, days)` finds the "was" price to show beside a discount, and is too
    slow for long windows. Make it O(n log n) or better, however large `days` is, with the same
    results. `prices` has one price a day, and `days` is 1 or more. Return, for each day, the lowest
    price of the up to `days` days before it, not counting the day itself; the first day gets
    `None`. No prices give `[]`.
  checks:
    - type: code
      function: lowest_prior_prices
      keep_signatures: true
      keep_input: true
      starter: |
        def lowest_prior_prices(prices, days):
            return [
                min(prices[max(0, today - days) : today], default=None)
                for today in range(len(prices))
            ]
      tests:
        - {args: [[5, 3, 8, 9, 7], 2], expected: [null, 5, 3, 3, 8]}
        - {args: [[4, 6, 2], 30], expected: [null, 4, 4]}
      edge_tests:
        - {args: [[], 3], expected: []}
        - {args: [[1, 2, 0, 3], 1], expected: [null, 1, 2, 0]}
      hidden_tests:
        - {args: [[2, 2, 9, 8, 7, 9, 9], 3], expected: [null, 2, 2, 2, 2, 7, 7]}
        - {args: [[1, 5, 3, 4, 9, 9], 3], expected: [null, 1, 1, 1, 3, 3]}
      growth:
        args: "[[1000 + i + i * 7919 % 13 for i in range(n)], n // 2]"
        n: 900
  reference: |
    from collections import deque


    def lowest_prior_prices(prices, days):
        """The lowest earlier price in each day's window."""
        # The days that may yet be the cheapest, by rising price.
        candidates, lowest = deque(), []
        for today, price in enumerate(prices):
            if candidates and candidates[0] < today - days:
                candidates.popleft()
            lowest.append(prices[candidates[0]] if candidates else None)
            while candidates and prices[candidates[-1]] >= price:
                candidates.pop()
            candidates.append(today)
        return lowest
  faulty:
    - {replace: "< today - days", by: "<= today - days"}

- id: O-04
  category: optimisation
  input: >
    `peak_checkouts(checkouts)` is too slow on the day of a sale. Make it O(n log n) or better, with
    the same results. Each checkout is `[start, end]`, ints with start <= end that may lie far
    apart, in any order. It is open from `start` up to but not including `end`. Return
    `(count, time)`: the most that are open at once, and the earliest time at which that many are.
    If none is ever open, return `(0, None)`.
  checks:
    - type: code
      function: peak_checkouts
      keep_signatures: true
      keep_input: true
      starter: |
        def peak_checkouts(checkouts):
            peak, when = 0, None
            for time, _ in sorted(checkouts):
                count = sum(1 for start, end in checkouts if start <= time < end)
                if count > peak:
                    peak, when = count, time
            return peak, when
      tests:
        - {args: [[[4, 9], [1, 5], [3, 6]]], expected: [3, 4]}
        - {args: [[[1, 3], [3, 5]]], expected: [1, 1]}
      edge_tests:
        - {args: [[]], expected: [0, null]}
        - {args: [[[2, 2]]], expected: [0, null]}
      hidden_tests:
        - {args: [[[50, 60], [0, 1700000000000], [10, 20], [15, 15]]], expected: [2, 10]}
        - {args: [[[0, 1], [0, 1], [5, 9], [5, 6], [5, 7]]], expected: [3, 5]}
      growth:
        args: "[[[i * 7919 % n, i * 7919 % n + n // 3] for i in range(n)]]"
        n: 350
  reference: |
    from collections import Counter


    def peak_checkouts(checkouts):
        """The busiest moment, from the net change at each time."""
        changes = Counter()
        for start, end in checkouts:
            changes[start] += 1
            changes[end] -= 1
        peak, when, count = 0, None, 0
        for time in sorted(changes):
            count += changes[time]
            if count > peak:
                peak, when = count, time
        return peak, when
  faulty:
    - {replace: "changes[end]", by: "changes[end + 1]"}
    - {replace: "count > peak", by: "count >= peak"}

- id: O-05
  category: optimisation
  input: >
    `voucher_pairs(prices, low, high)` counts the two-item baskets that qualify for a voucher, and
    is too slow for the whole catalogue. Make it O(n log n) or better, however wide the range is,
    with the same results. Prices are ints in any order, one for each product, and may repeat.
    Return the number of unordered pairs of different products whose prices add up to at least `low`
    and at most `high`. That is 0 with fewer than two products, or if `high` is below `low`.
  checks:
    - type: code
      function: voucher_pairs
      keep_signatures: true
      keep_input: true
      starter: |
        def voucher_pairs(prices, low, high):
            count = 0
            for index, price in enumerate(prices):
                for other in prices[index + 1 :]:
                    if low <= price + other <= high:
                        count += 1
            return count
      tests:
        - {args: [[40, 10, 30, 20], 50, 60], expected: 3}
        - {args: [[25, 25, 25], 50, 50], expected: 3}
      edge_tests:
        - {args: [[25], 0, 100], expected: 0}
        - {args: [[10, 20, 30], 50, 30], expected: 0}
      hidden_tests:
        - {args: [[0, 7, 0, 900, 7], 0, 7], expected: 5}
        - {args: [[1, 2, 3, 4, 5], 5, 6], expected: 4}
      growth:
        args: "[[i * 7919 % (10 * n) for i in range(n)], 5 * n, 15 * n]"
        n: 420
  reference: |
    from bisect import bisect_left, bisect_right


    def voucher_pairs(prices, low, high):
        """Counts each product's partners among those after it in price order."""
        ordered, count = sorted(prices), 0
        for after, price in enumerate(ordered, 1):
            first = bisect_left(ordered, low - price, after)
            count += max(0, bisect_right(ordered, high - price, after) - first)
        return count
  faulty:
    - {replace: "enumerate(ordered, 1)", by: "enumerate(ordered)"}
