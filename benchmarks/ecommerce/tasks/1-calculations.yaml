# C-02 and C-04 are data processing, and are in that group's file.
- id: C-01
  category: calculations
  input: >
    Write `sales_by_category(rows)`. Each row is a dict with a text `category` and a numeric
    `amount`, which is negative for a refund. Return a dict from each category that occurs to its
    unrounded total, even where that is zero or negative. No rows give `{}`. It must run in O(n),
    however many categories there are.
  checks:
    - type: code
      function: sales_by_category
      keep_input: true
      tests:
        - args:
            - - {category: clothing, amount: 100}
              - {category: digital, amount: 200}
              - {category: clothing, amount: 150}
          expected: {clothing: 250, digital: 200}
        - {args: [[{category: food, amount: 50}]], expected: {food: 50}}
        - args:
            - - {category: toys, amount: 100}
              - {category: toys, amount: 200}
              - {category: toys, amount: 300}
          expected: {toys: 600}
      edge_tests: [boundaries/aggregate.yaml]
      hidden_tests:
        - args: [[{category: books, amount: 12.5}, {category: books, amount: -20}]]
          expected: {books: -7.5}
        - |
          rows = [{"category": f"c{i}", "amount": i} for i in range(1000)]
          assert sales_by_category(rows) == {f"c{i}": i for i in range(1000)}
      growth:
        args: '[[{"category": f"c{i // 2}", "amount": i} for i in range(n)]]'
        n: 400
  reference: |
    def sales_by_category(rows):
        """The total amount of each category."""
        totals = {}
        for row in rows:
            category = row["category"]
            totals[category] = totals.get(category, 0) + row["amount"]
        return totals
  faulty:
    - {replace: "totals.get(category, 0) + ", by: ""}
    - {replace: "return totals", by: "return {name: sold for name, sold in totals.items() if sold}"}
    - replace: "return totals"
      by: 'return {c: sum(r["amount"] for r in rows if r["category"] == c) for c in totals}'

- id: C-03
  category: calculations
  input: >
    Write `average_order_value(lines)`: revenue divided by the number of orders, unrounded. Each
    line is a dict with an `order_id` and a numeric `amount`. An order may have several lines,
    anywhere in the list, and counts once. An order worth 0 counts too. No lines give 0. It must
    run in O(n).
  checks:
    - type: code
      function: average_order_value
      tests:
        - {args: [[{order_id: a, amount: 100}, {order_id: b, amount: 200}]], expected: 150}
        - {args: [[{order_id: a, amount: 30}, {order_id: a, amount: 20}]], expected: 50}
      edge_tests:
        - {args: [[]], expected: 0}
        - {args: [[{order_id: a, amount: 0}, {order_id: b, amount: 25}]], expected: 12.5}
      hidden_tests:
        - args: [[{order_id: a, amount: 1}, {order_id: b, amount: 2}, {order_id: a, amount: 0.25}]]
          expected: 1.625
        - args: [[{order_id: a, amount: 10}, {order_id: b, amount: 0}, {order_id: c, amount: 0}, {order_id: d, amount: 0.01}]]
          expected: 2.5025
  reference: |
    def average_order_value(lines):
        """Revenue for each distinct order."""
        orders = {line["order_id"] for line in lines}
        return sum(line["amount"] for line in lines) / len(orders) if orders else 0
  faulty:
    - {replace: "len(orders)", by: "len(lines)"}
    - {replace: "for line in lines}", by: 'for line in lines if line["amount"]}'}

- id: C-05
  category: calculations
  input: >
    Write `conversion_rates(events)`. Events are `[user, step]` pairs in time order. The funnel's
    steps are `"visit"`, `"order"` and `"payment"`; ignore any other. A user reaches `order` only
    by ordering after a visit, and `payment` only by paying after reaching `order`. Each user counts
    once at each step. Return a dict of unrounded fractions: `order_rate` (users who reached order
    / visitors), `payment_rate` (reached payment / reached order) and `overall` (reached payment /
    visitors). A rate whose divisor is 0 is 0. It must run in O(n).
  checks:
    - type: code
      function: conversion_rates
      tests:
        - args:
            - [[a, visit], [b, visit], [c, visit], [d, visit], [a, order], [b, order], [a, payment]]
          expected: {order_rate: 0.5, payment_rate: 0.5, overall: 0.25}
        - args: [[[a, visit], [a, visit], [a, search], [a, order]]]
          expected: {order_rate: 1, payment_rate: 0, overall: 0}
      edge_tests:
        - {args: [[]], expected: {order_rate: 0, payment_rate: 0, overall: 0}}
        - args: [[[a, order], [a, visit], [a, payment]]]
          expected: {order_rate: 0, payment_rate: 0, overall: 0}
      hidden_tests:
        - args: [[[a, visit], [a, order], [a, payment], [a, visit], [b, visit], [c, payment]]]
          expected: {order_rate: 0.5, payment_rate: 1, overall: 0.5}
        - args: [[[a, visit], [a, order], [a, refund], [b, search], [b, order]]]
          expected: {order_rate: 1, payment_rate: 0, overall: 0}
        - args: [[[a, visit], [a, payment], [a, order]]]
          expected: {order_rate: 1, payment_rate: 0, overall: 0}
  reference: |
    def conversion_rates(events):
        """The share of users who go on from each step of the funnel."""
        visited, ordered, paid = set(), set(), set()
        for user, step in events:
            if step == "visit":
                visited.add(user)
            elif step == "order" and user in visited:
                ordered.add(user)
            elif step == "payment" and user in ordered:
                paid.add(user)

        def rate(part, whole):
            return len(part) / len(whole) if whole else 0

        return {
            "order_rate": rate(ordered, visited),
            "payment_rate": rate(paid, ordered),
            "overall": rate(paid, visited),
        }
  faulty:
    - {replace: " and user in visited", by: ""}
    - {replace: "user in ordered", by: "user in visited"}

- id: C-06
  category: calculations
  input: >
    Write `best_coupon(subtotal, coupons)`, with all money in whole cents. A coupon is a dict with
    a `code`, a `min_spend`, and either `off` (cents) or `percent` (an int). A percent coupon's
    saving is rounded down to a cent, and is at most its `cap` if it has that key. A coupon applies
    when the subtotal is at least its `min_spend`, and never saves more than the subtotal. Return
    `(code, amount_to_pay)` for the one coupon that saves most, the first in the list on a tie. If
    none saves anything, return `(None, subtotal)`.
  checks:
    - type: code
      function: best_coupon
      tests:
        - args: [10000, [{code: A, min_spend: 0, off: 500}, {code: B, min_spend: 0, percent: 10}]]
          expected: [B, 9000]
        - {args: [10000, [{code: A, min_spend: 0, percent: 50, cap: 700}]], expected: [A, 9300]}
      edge_tests:
        - {args: [800, []], expected: [null, 800]}
        - {args: [4999, [{code: A, min_spend: 5000, off: 500}]], expected: [null, 4999]}
        - {args: [999, [{code: A, min_spend: 999, percent: 10}]], expected: [A, 900]}
      hidden_tests:
        - args: [300, [{code: Z, min_spend: 0, off: 400}, {code: A, min_spend: 0, off: 900}]]
          expected: [Z, 0]
        - args: [100, [{code: A, min_spend: 101, off: 50}, {code: B, min_spend: 0, off: 1}]]
          expected: [B, 99]
        - {args: [9, [{code: A, min_spend: 0, percent: 10}]], expected: [null, 9]}
        - {args: [1000, [{code: A, min_spend: 0, percent: 50, cap: 0}]], expected: [null, 1000]}
  reference: |
    def best_coupon(subtotal, coupons):
        """The code that saves most, and what is left to pay."""
        best_code, best_saving = None, 0
        for coupon in coupons:
            if subtotal < coupon["min_spend"]:
                continue
            if "off" in coupon:
                saving = coupon["off"]
            else:
                saving = min(subtotal * coupon["percent"] // 100, coupon.get("cap", subtotal))
            saving = min(saving, subtotal)
            if saving > best_saving:
                best_code, best_saving = coupon["code"], saving
        return best_code, subtotal - best_saving
  faulty:
    - {replace: "subtotal < coupon", by: "subtotal <= coupon"}
    - {replace: "min(saving, subtotal)", by: "max(saving, 0)"}
    - {replace: 'coupon.get("cap", subtotal)', by: 'coupon.get("cap") or subtotal'}

- id: C-07
  category: calculations
  input: >
    Write `spread_discount(prices, discount)`, which shares an order's discount among its lines in
    proportion to their prices. All are ints of 0 or more, in cents. Each line first gets its exact
    share rounded down. The cents left over go, one each, to the lines that lost most by that
    rounding, the earlier line on a tie. Return the list of shares in the order of the lines. A
    discount above the sum of the prices raises `ValueError`. A discount of 0 gives every line 0,
    even if all are free, and `[]` for no lines.
  checks:
    - type: code
      function: spread_discount
      keep_input: true
      tests:
        - {args: [[1000, 3000], 400], expected: [100, 300]}
        - {args: [[500, 500, 500], 100], expected: [34, 33, 33]}
      edge_tests:
        - {args: [[0, 0], 0], expected: [0, 0]}
        - {args: [[], 0], expected: []}
        - {args: [[100], 101], raises: ValueError}
      hidden_tests:
        - {args: [[600, 0, 300, 100], 7], expected: [4, 0, 2, 1]}
        - {args: [[30, 70], 100], expected: [30, 70]}
        - {args: [[10, 25, 65], 3], expected: [0, 1, 2]}
  reference: |
    def spread_discount(prices, discount):
        """Each line's share, by the largest remainder."""
        total = sum(prices)
        if discount > total:
            raise ValueError("the discount is above the order's total")
        if not discount:
            return [0] * len(prices)
        shares = [price * discount // total for price in prices]
        by_loss = sorted(range(len(prices)), key=lambda i: -(prices[i] * discount % total))
        for i in by_loss[: discount - sum(shares)]:
            shares[i] += 1
        return shares
  faulty:
    - {replace: "-(prices[i] * discount % total)", by: "-prices[i]"}
    - {replace: "discount > total", by: "discount >= total > 0"}

- id: C-08
  category: calculations
  input: >
    Write `shipping_fee(grams, size_cm, subtotal)`, which returns cents. All numbers are ints, and
    `size_cm` is `[length, width, height]`. The billed weight is the greater of the real weight and
    the volumetric weight, which is 1 gram for every 5 cubic cm, unrounded. The first 1,000 g cost
    600, and each further 500 g or part of it costs 150. A subtotal of 9,900 or more waives the 600
    but not the rest. A weight or side of 0 or less raises `ValueError`.
  checks:
    - type: code
      function: shipping_fee
      tests:
        - {args: [400, [10, 10, 10], 2000], expected: 600}
        - {args: [2000, [10, 10, 10], 2000], expected: 900}
        - {args: [300, [30, 20, 20], 2000], expected: 1050}
      edge_tests:
        - {args: [1001, [1, 1, 1], 9900], expected: 150}
        - {args: [500, [10, 0, 10], 100], raises: ValueError}
      hidden_tests:
        - {args: [1000, [1, 3, 1667], 9899], expected: 750}
        - {args: [1000, [10, 10, 50], 20000], expected: 0}
        - {args: [0, [10, 10, 10], 100], raises: ValueError}
        - {args: [1, [-1, -1, 1], 100], raises: ValueError}
        - {args: [1500, [1, 1, 1], 0], expected: 750}
        - {args: [1501, [1, 1, 1], 0], expected: 900}
        - {args: [1, [1, 1, 1], 0], expected: 600}
  reference: |
    from math import ceil, prod

    BASE_FEE, BASE_GRAMS = 600, 1000
    STEP_FEE, STEP_GRAMS = 150, 500
    FREE_FROM = 9900
    CM3_PER_GRAM = 5


    def shipping_fee(grams, size_cm, subtotal):
        """The fee in cents for one parcel."""
        if min(grams, *size_cm) <= 0:
            raise ValueError("the weight and the sides must be above 0")
        billed = max(grams, prod(size_cm) / CM3_PER_GRAM)
        steps = ceil(max(0, billed - BASE_GRAMS) / STEP_GRAMS)
        return steps * STEP_FEE + (0 if subtotal >= FREE_FROM else BASE_FEE)
  faulty:
    - {replace: "= ceil(", by: "= round("}
    - {replace: "/ CM3_PER_GRAM", by: "// CM3_PER_GRAM"}
    - {replace: "min(grams, *size_cm)", by: "min(grams, prod(size_cm))"}

- id: C-09
  category: calculations
  input: >
    Write `invoice_tax(lines)`. Each line is `[unit_price, quantity, rate]`: a net price as decimal
    text such as `"19.99"`, an int of 0 or more, and a tax rate in percent as decimal text such as
    `"5.5"`. Add up the net amounts of each rate, where rates of equal value (`"7"`, `"7.0"`) are
    one rate. Round each rate's tax once to a cent, halves up, with exact decimal arithmetic. Return
    the sum of these taxes as text with two decimals. No lines give `"0.00"`.
  checks:
    - type: code
      function: invoice_tax
      tests:
        - {args: [[["10.00", 3, "20"]]], expected: "6.00"}
        - {args: [[["100.00", 1, "5.5"], ["19.99", 2, "20"]]], expected: "13.50"}
      edge_tests:
        - {args: [[]], expected: "0.00"}
        - {args: [[["1.25", 1, "10"]]], expected: "0.13"}
      hidden_tests:
        - {args: [[["0.05", 1, "10"], ["0.05", 1, "10.0"]]], expected: "0.01"}
        - {args: [[["10.05", 1, "10"], ["0.10", 1, "5"]]], expected: "1.02"}
        - {args: [[["1.15", 1, "50"]]], expected: "0.58"}
        - {args: [[["0.35", 3, "10"], ["2.01", 1, "50"]]], expected: "1.12"}
        - {args: [[["90071992547409.93", 100, "1"]]], expected: "90071992547409.93"}
        - {args: [[["10.00", 1, "7"], ["20.00", 2, "7.0"], ["5.00", 0, "19"]]], expected: "3.50"}
  reference: |
    from collections import defaultdict
    from decimal import ROUND_HALF_UP, Decimal

    CENT = Decimal("0.01")


    def invoice_tax(lines):
        """The tax on an invoice, rounded once for each rate."""
        nets = defaultdict(Decimal)
        for price, quantity, rate in lines:
            nets[Decimal(rate)] += Decimal(price) * quantity
        taxes = ((net * rate / 100).quantize(CENT, ROUND_HALF_UP) for rate, net in nets.items())
        return f"{sum(taxes):.2f}"
  faulty:
    - {replace: "(CENT, ROUND_HALF_UP)", by: "(CENT)"}
    - {replace: "Decimal(price) * quantity", by: "Decimal(float(price) * quantity)"}
    - replace: "nets[Decimal(rate)] += Decimal(price) * quantity"
      by: "nets[Decimal(rate)] = Decimal(price) * quantity"

- id: C-10
  category: calculations
  input: >
    Write `cost_of_goods_sold(moves)` for one product that starts with no stock. Moves are in time
    order: `["buy", quantity, unit_cost]` or `["sell", quantity]`, with ints of 0 or more. Sales use
    the oldest units first. Return `(cost_of_all_units_sold, value_of_stock_left)`, both at purchase
    cost. No moves give `(0, 0)`. Selling more than is in stock at that moment raises `ValueError`.
  checks:
    - type: code
      function: cost_of_goods_sold
      keep_input: true
      tests:
        - {args: [[[buy, 10, 5], [sell, 4]]], expected: [20, 30]}
        - {args: [[[buy, 2, 100], [buy, 3, 200], [sell, 3]]], expected: [400, 400]}
      edge_tests:
        - {args: [[]], expected: [0, 0]}
        - {args: [[[buy, 1, 5], [sell, 2], [buy, 9, 5]]], raises: ValueError}
      hidden_tests:
        - args: [[[buy, 3, 10], [sell, 2], [buy, 2, 40], [sell, 2], [buy, 1, 7], [sell, 1]]]
          expected: [110, 7]
        - {args: [[[buy, 2, 9], [sell, 2], [sell, 0]]], expected: [18, 0]}
        - {args: [[[buy, 0, 9], [buy, 2, 3], [buy, 2, 5], [sell, 1], [sell, 2]]], expected: [11, 5]}
  reference: |
    from collections import deque


    def cost_of_goods_sold(moves):
        """The cost of what was sold and of what is left, first in, first out."""
        lots, sold = deque(), 0
        for kind, quantity, *price in moves:
            if kind == "buy":
                lots.append((quantity, price[0]))
                continue
            while quantity:
                if not lots:
                    raise ValueError("not enough stock")
                held, cost = lots.popleft()
                taken = min(held, quantity)
                sold += taken * cost
                quantity -= taken
                if held > taken:
                    lots.appendleft((held - taken, cost))
        return sold, sum(held * cost for held, cost in lots)
  faulty:
    - {replace: "lots.popleft()", by: "lots.pop()"}
    - {replace: "lots.appendleft(", by: "lots.append("}
