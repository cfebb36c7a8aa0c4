- id: C-21
  category: reports
  input: >
    Write `monthly_report(orders, month)`. Orders are `[date, customer, cents, status]`, in any
    order, with dates as `"YYYY-MM-DD"`; `month` is `"YYYY-MM"`. Only orders whose status is
    `"paid"` count, for every figure. Return a dict for that month with `revenue`, `orders` (their
    number), `new_customers` (the month's buyers who have no paid order in an earlier month) and
    `best_day` (the date with the most revenue, the earliest on a tie). A month without paid orders
    has zeros and a `best_day` of `None`.
  checks:
    - type: code
      function: monthly_report
      tests:
        - args:
            - - ["2024-03-02", a, 500, paid]
              - ["2024-03-09", b, 300, paid]
              - ["2024-03-09", b, 300, paid]
              - ["2024-02-20", a, 900, paid]
            - "2024-03"
          expected: {revenue: 1100, orders: 3, new_customers: 1, best_day: "2024-03-09"}
      edge_tests:
        - args: [[["2024-03-02", a, 500, cancelled], ["2023-03-02", a, 1, paid]], "2024-03"]
          expected: {revenue: 0, orders: 0, new_customers: 0, best_day: null}
      hidden_tests:
        - args:
            - - ["2024-01-20", a, 100, paid]
              - ["2024-01-05", b, 100, paid]
              - ["2024-02-01", a, 700, paid]
              - ["2023-12-31", b, 700, cancelled]
            - "2024-01"
          expected: {revenue: 200, orders: 2, new_customers: 2, best_day: "2024-01-05"}
        - args: [[["2024-03-05", a, 0, paid], ["2024-02-01", a, 9, refunded]], "2024-03"]
          expected: {revenue: 0, orders: 1, new_customers: 1, best_day: "2024-03-05"}
        - args: [[["2024-03-01", a, 9, cancelled], ["2024-03-05", b, 4, paid]], "2024-03"]
          expected: {revenue: 4, orders: 1, new_customers: 1, best_day: "2024-03-05"}
  reference: |
    from collections import Counter


    def monthly_report(orders, month):
        """The headline figures of one month."""
        days, buyers, earlier, count = Counter(), set(), set(), 0
        for day, customer, cents, status in orders:
            if status != "paid":
                continue
            if day[:7] == month:
                days[day] += cents
                buyers.add(customer)
                count += 1
            elif day[:7] < month:
                earlier.add(customer)
        return {
            "revenue": sum(days.values()),
            "orders": count,
            "new_customers": len(buyers - earlier),
            "best_day": max(sorted(days), key=days.get, default=None),
        }
  faulty:
    - {replace: "elif day[:7] < month:", by: "else:"}
    - {replace: "sorted(days)", by: "days"}
    - {replace: 'status != "paid"', by: 'status == "cancelled"'}

- id: C-22
  category: reports
  input: >
    Write `promotion_review(daily, start, end, cost)`. `daily` maps `"YYYY-MM-DD"` dates to
    revenue; an absent day earned 0. The promotion ran from the date `start` to the date `end`, both
    included. Its baseline is the revenue of the same number of days just before `start`. Return a
    dict with `revenue` (during the promotion), `baseline`, `uplift` (revenue / baseline - 1, or
    `None` if the baseline is 0) and `roi` ((revenue - baseline - cost) / cost, or `None` if the
    cost is 0). Round nothing. An `end` before `start` raises `ValueError`.
  checks:
    - type: code
      function: promotion_review
      tests:
        - args:
            - {"2024-06-16": 100, "2024-06-17": 100, "2024-06-18": 300, "2024-06-19": 200}
            - "2024-06-18"
            - "2024-06-19"
            - 100
          expected: {revenue: 500, baseline: 200, uplift: 1.5, roi: 2}
      edge_tests:
        - args: [{"2024-11-11": 90}, "2024-11-11", "2024-11-11", 0]
          expected: {revenue: 90, baseline: 0, uplift: null, roi: null}
        - {args: [{}, "2024-05-02", "2024-05-01", 10], raises: ValueError}
      hidden_tests:
        - args:
            - {"2024-02-27": 999, "2024-02-28": 80, "2024-03-02": 60, "2024-03-03": 999}
            - "2024-03-01"
            - "2024-03-02"
            - 40
          expected: {revenue: 60, baseline: 80, uplift: -0.25, roi: -1.5}
  reference: |
    from datetime import date, timedelta


    def promotion_review(daily, start, end, cost):
        """A promotion's revenue beside that of the days before it."""
        first = date.fromisoformat(start)
        length = (date.fromisoformat(end) - first).days + 1
        if length < 1:
            raise ValueError("the promotion ends before it starts")

        def earned(offsets):
            return sum(daily.get(str(first + timedelta(days)), 0) for days in offsets)

        revenue, baseline = earned(range(length)), earned(range(-length, 0))
        return {
            "revenue": revenue,
            "baseline": baseline,
            "uplift": revenue / baseline - 1 if baseline else None,
            "roi": (revenue - baseline - cost) / cost if cost else None,
        }
  faulty:
    - {replace: "revenue - baseline - cost", by: "revenue - cost"}
    - {replace: "range(-length, 0)", by: "range(-length, 1)"}

- id: C-23
  category: reports
  input: >
    Write `anomaly_alerts(sales, window, limit)` for a list of daily int sales and a window of 1 or
    more. Compare each day with the `window` days just before it, and skip days that have fewer. A
    day is anomalous if it differs from their mean by more than `limit` times their population
    standard deviation, so after constant days any change is. Anomalous days stay in later windows.
    Return a list, perhaps empty, of `(index, "spike")` for a day above the mean and
    `(index, "drop")` for one below, by ascending index from 0.
  checks:
    - type: code
      function: anomaly_alerts
      tests:
        - {args: [[90, 110, 90, 110, 200], 4, 3], expected: [[4, spike]]}
        - {args: [[50, 50, 50, 49], 2, 3], expected: [[3, drop]]}
      edge_tests:
        - {args: [[1, 900], 7, 2], expected: []}
        - {args: [[90, 110, 120], 2, 2], expected: []}
      hidden_tests:
        - {args: [[90, 110, 125, 100, 100], 2, 2], expected: [[2, spike], [3, drop]]}
        - {args: [[5, 5, 5, 6], 1, 9], expected: [[3, spike]]}
        - {args: [[0, 1, 1], 2, 0], expected: [[2, spike]]}
        - {args: [[1, 2, 1], 2, 0], expected: [[2, drop]]}
  reference: |
    from statistics import mean, pstdev


    def anomaly_alerts(sales, window, limit):
        """The days that stand out from those before them."""
        alerts = []
        for i in range(window, len(sales)):
            before = sales[i - window : i]
            change = sales[i] - mean(before)
            if abs(change) > limit * pstdev(before):
                alerts.append((i, "spike" if change > 0 else "drop"))
        return alerts
  faulty:
    - {replace: "mean, pstdev", by: "mean, stdev as pstdev"}
    - {replace: "sales[i - window : i]", by: "sales[i - window + 1 : i + 1]"}
    - {replace: "> limit *", by: ">= limit *"}

- id: C-24
  category: reports
  input: >
    Write `bestsellers(lines, top)`. Lines are `[sku, units]`, with negative units for returns. Rank
    the SKUs whose net units are above 0, most first. Equal SKUs share a rank and the next ranks are
    skipped (1, 2, 2, 4). Return `(rank, sku, net_units)` for every SKU whose rank is at most `top`,
    so a tie may give more than `top` rows, in a list ordered by rank and then SKU. It may be empty.
  checks:
    - type: code
      function: bestsellers
      tests:
        - {args: [[[a, 3], [b, 5], [a, 4], [c, 1]], 2], expected: [[1, a, 7], [2, b, 5]]}
        - {args: [[[c, 4], [a, 9], [b, 4]], 2], expected: [[1, a, 9], [2, b, 4], [2, c, 4]]}
      edge_tests:
        - {args: [[[a, 2], [a, -2], [b, -1]], 3], expected: []}
      hidden_tests:
        - args: [[[b, 5], [a, 5], [c, 4], [d, 3]], 3]
          expected: [[1, a, 5], [1, b, 5], [3, c, 4]]
        - {args: [[[a, 1], [b, 0]], 5], expected: [[1, a, 1]]}
  reference: |
    from collections import Counter


    def bestsellers(lines, top):
        """The leading SKUs, with shared ranks."""
        net = Counter()
        for sku, units in lines:
            net[sku] += units
        rows, ranks = [], {}
        for place, sku in enumerate(sorted(net, key=lambda sku: (-net[sku], sku)), 1):
            rank = ranks.setdefault(net[sku], place)
            if net[sku] > 0 and rank <= top:
                rows.append((rank, sku, net[sku]))
        return rows
  faulty:
    - {replace: "net[sku], place)", by: "net[sku], len(ranks) + 1)"}
    - {replace: "rank <= top", by: "place <= top"}
    - {replace: "net[sku] > 0", by: "net[sku] >= 0"}

- id: C-25
  category: reports
  input: >
    Write `cohort_retention(orders)`. Orders are `[customer, "YYYY-MM"]`, in any order. A
    customer's cohort is the month of their earliest order. Return a dict from each cohort's month
    to a list whose item k is the unrounded fraction of the cohort who ordered k calendar months
    later, from k = 0 up to the latest month anywhere in the data. A customer counts once a month.
    No orders give `{}`.
  checks:
    - type: code
      function: cohort_retention
      tests:
        - args: [[[a, "2024-01"], [b, "2024-01"], [a, "2024-02"], [c, "2024-02"]]]
          expected: {"2024-01": [1, 0.5], "2024-02": [1]}
      edge_tests:
        - {args: [[]], expected: {}}
        - {args: [[[a, "2024-05"], [a, "2024-05"]]], expected: {"2024-05": [1]}}
      hidden_tests:
        - args: [[[a, "2024-01"], [a, "2023-11"], [b, "2024-02"]]]
          expected: {"2023-11": [1, 0, 1, 0], "2024-02": [1]}
        - args: [[[a, "2024-09"], [a, "2024-10"], [a, "2024-10"], [b, "2024-09"]]]
          expected: {"2024-09": [1, 0.5]}
  reference: |
    from collections import defaultdict


    def serial(month):
        return int(month[:4]) * 12 + int(month[5:])


    def cohort_retention(orders):
        """The share of each cohort that buys in each later month."""
        firsts, active, cohorts = {}, defaultdict(set), defaultdict(set)
        for customer, month in orders:
            firsts[customer] = min(month, firsts.get(customer, month))
            active[serial(month)].add(customer)
        for customer, month in firsts.items():
            cohorts[month].add(customer)
        end = max(active, default=0) + 1
        return {
            month: [len(members & active[at]) / len(members) for at in range(serial(month), end)]
            for month, members in cohorts.items()
        }
  faulty:
    - {replace: "min(month, firsts.get(customer, month))", by: "firsts.get(customer, month)"}

- id: C-26
  category: reports
  input: >
    Write `abc_classes(revenue)` for a dict from SKU to int revenue of 0 or more. Go through the
    SKUs by descending revenue, and by ascending SKU on a tie. A SKU is in class `A` if those before
    it make up less than 80% of all revenue, else in `B` if they make up less than 95%, else in `C`.
    A SKU with no revenue is always in `C`. Return a dict from `"A"`, `"B"` and `"C"` to the list
    of their SKUs in that order, with all three keys even where a list is empty.
  checks:
    - type: code
      function: abc_classes
      tests:
        - {args: [{p: 10, q: 70, r: 16, s: 4}], expected: {A: [q, r], B: [p], C: [s]}}
      edge_tests:
        - {args: [{}], expected: {A: [], B: [], C: []}}
        - {args: [{q: 0, p: 0}], expected: {A: [], B: [], C: [p, q]}}
      hidden_tests:
        - {args: [{p: 80, q: 15, r: 5}], expected: {A: [p], B: [q], C: [r]}}
        - {args: [{r: 15, q: 15, p: 70}], expected: {A: [p, q], B: [r], C: []}}
        - {args: [{p: 7999, q: 1500, r: 501}], expected: {A: [p, q], B: [r], C: []}}
        - {args: [{p: 9499, q: 501, r: 0}], expected: {A: [p], B: [q], C: [r]}}
  reference: |
    LIMITS = (("A", 80), ("B", 95))


    def abc_classes(revenue):
        """The SKUs of each class, by their share of revenue."""
        classes = {"A": [], "B": [], "C": []}
        total, before = sum(revenue.values()), 0
        for sku in sorted(revenue, key=lambda sku: (-revenue[sku], sku)):
            fitting = (name for name, percent in LIMITS if before * 100 < percent * total)
            classes[next(fitting, "C")].append(sku)
            before += revenue[sku]
        return classes
  faulty:
    - {replace: "before * 100 <", by: "(before + revenue[sku]) * 100 <"}
    - {replace: "< percent", by: "<= percent"}

- id: C-27
  category: reports
  input: >
    Write `reorder_report(products)`. Each product is a dict with a `sku` and the ints `stock`,
    `incoming`, `sold_30d` (all 0 or more), `lead_days` and `pack` (both 1 or more). Daily demand is
    `sold_30d / 30`. Stock and incoming units together should cover the demand of `lead_days + 7`
    days. For each product that falls short, give `(sku, units)`, where units is the least multiple
    of `pack` that makes up the shortfall. Return these in a list, perhaps empty, ordered by the
    days that `stock` alone lasts (unrounded), fewest first, and then by SKU.
  checks:
    - type: code
      function: reorder_report
      tests:
        - args:
            - - {sku: a, stock: 10, incoming: 0, sold_30d: 60, lead_days: 3, pack: 4}
              - {sku: b, stock: 20, incoming: 30, sold_30d: 300, lead_days: 3, pack: 25}
          expected: [[b, 50], [a, 12]]
      edge_tests:
        - args: [[{sku: a, stock: 0, incoming: 0, sold_30d: 0, lead_days: 5, pack: 1}]]
          expected: []
        - args: [[{sku: a, stock: 4, incoming: 6, sold_30d: 30, lead_days: 3, pack: 1}]]
          expected: []
      hidden_tests:
        - args:
            - - {sku: z, stock: 0, incoming: 0, sold_30d: 1, lead_days: 1, pack: 6}
              - {sku: m, stock: 0, incoming: 2, sold_30d: 10, lead_days: 3, pack: 1}
          expected: [[m, 2], [z, 6]]
        - args: [[{sku: a, stock: 0, incoming: 0, sold_30d: 23, lead_days: 23, pack: 1}]]
          expected: [[a, 23]]
        - args: [[{sku: a, stock: 0, incoming: 0, sold_30d: 31, lead_days: 23, pack: 1}]]
          expected: [[a, 31]]
        - args:
            - - {sku: a, stock: 19, incoming: 0, sold_30d: 300, lead_days: 1, pack: 1}
              - {sku: b, stock: 11, incoming: 0, sold_30d: 300, lead_days: 1, pack: 1}
          expected: [[b, 69], [a, 61]]
  reference: |
    from fractions import Fraction
    from math import ceil

    PERIOD_DAYS, SAFETY_DAYS = 30, 7


    def reorder_report(products):
        """What to order, most urgent first."""
        rows = []
        for product in products:
            demand = Fraction(product["sold_30d"], PERIOD_DAYS)
            held = product["stock"] + product["incoming"]
            shortfall = demand * (product["lead_days"] + SAFETY_DAYS) - held
            if shortfall > 0:
                units = ceil(shortfall / product["pack"]) * product["pack"]
                rows.append((product["stock"] / demand, product["sku"], units))
        return [(sku, units) for _, sku, units in sorted(rows)]
  faulty:
    - {replace: ' + product["incoming"]', by: ""}
    - {replace: "= ceil(", by: "= round("}
    - replace: 'Fraction(product["sold_30d"], PERIOD_DAYS)'
      by: 'product["sold_30d"] / PERIOD_DAYS'

- id: C-28
  category: reports
  input: >
    Write `reconcile(orders, payments)`. `orders` maps an order id to the cents due. Payments are
    `[payment_id, order_id, cents]`, negative for a refund; only the first row with a given
    `payment_id` counts. Return a dict with four keys: `settled`, the sorted ids of orders whose
    payments add up to what is due; `short` and `over`, dicts from order id to the positive number
    of cents missing or in excess; and `orphans`, the sorted ids of payments for unknown orders. An
    order without payments has paid 0. All four keys are there even when empty.
  checks:
    - type: code
      function: reconcile
      keep_input: true
      tests:
        - args: [{a: 100, b: 50, c: 20}, [[p1, a, 60], [p2, a, 40], [p3, b, 70], [p4, x, 5]]]
          expected: {settled: [a], short: {c: 20}, over: {b: 20}, orphans: [p4]}
      edge_tests:
        - {args: [{}, []], expected: {settled: [], short: {}, over: {}, orphans: []}}
        - args: [{b: 0, a: 30}, [[p1, a, 30], [p1, a, 30]]]
          expected: {settled: [a, b], short: {}, over: {}, orphans: []}
      hidden_tests:
        - args: [{a: 90}, [[p9, x, 1], [p1, a, 90], [p2, a, -15], [p9, a, 15], [p3, z, 1]]]
          expected: {settled: [], short: {a: 15}, over: {}, orphans: [p3, p9]}
        - args: [{a: 10, b: 10}, [[p1, a, 9], [p2, b, 11]]]
          expected: {settled: [], short: {a: 1}, over: {b: 1}, orphans: []}
  reference: |
    def reconcile(orders, payments):
        """How the payments differ from what is due."""
        due, seen, orphans = dict(orders), set(), []
        for payment, order, cents in payments:
            if payment in seen:
                continue
            seen.add(payment)
            if order in due:
                due[order] -= cents
            else:
                orphans.append(payment)
        return {
            "settled": sorted(order for order, left in due.items() if left == 0),
            "short": {order: left for order, left in due.items() if left > 0},
            "over": {order: -left for order, left in due.items() if left < 0},
            "orphans": sorted(orphans),
        }
  faulty:
    - {replace: "seen.add(payment)", by: "pass"}
    - {replace: "dict(orders)", by: "orders"}

- id: C-29
  category: reports
  input: >
    Write `carrier_report(parcels, promised_days)`. Parcels are `[carrier, shipped, delivered]`,
    with dates as `"YYYY-MM-DD"`. Ignore a parcel whose `delivered` is `None`; no other is delivered
    before it ships. Its transit time is the number of days from Monday to Friday after `shipped`,
    up to and including `delivered`. Return a dict, perhaps empty, from each carrier that delivered
    anything to a dict with `median_days` (the mean of the middle two for an even count) and
    `on_time`, the unrounded fraction of its parcels that took at most `promised_days`.
  checks:
    - type: code
      function: carrier_report
      tests:
        - args: [[[air, "2024-07-01", "2024-07-03"], [air, "2024-07-01", "2024-07-04"]], 2]
          expected: {air: {median_days: 2.5, on_time: 0.5}}
        - args: [[[road, "2024-07-05", "2024-07-08"], [road, "2024-07-05", null]], 1]
          expected: {road: {median_days: 1, on_time: 1}}
      edge_tests:
        - {args: [[[sea, "2024-07-01", null]], 3], expected: {}}
      hidden_tests:
        - args:
            - - [rail, "2024-07-06", "2024-07-08"]
              - [rail, "2024-07-01", "2024-07-15"]
              - [rail, "2024-07-07", "2024-07-09"]
              - [bike, "2024-07-05", "2024-07-06"]
            - 0
          expected: {rail: {median_days: 2, on_time: 0}, bike: {median_days: 0, on_time: 1}}
        - args: [[[air, "2024-07-04", "2024-07-05"]], 0]
          expected: {air: {median_days: 1, on_time: 0}}
  reference: |
    from datetime import date, timedelta
    from statistics import median

    SATURDAY = 5


    def working_days(shipped, delivered):
        start = date.fromisoformat(shipped)
        span = (date.fromisoformat(delivered) - start).days
        return sum((start + timedelta(days)).weekday() < SATURDAY for days in range(1, span + 1))


    def carrier_report(parcels, promised_days):
        """Each carrier's usual transit time and punctuality."""
        times = {}
        for carrier, shipped, delivered in parcels:
            if delivered is not None:
                times.setdefault(carrier, []).append(working_days(shipped, delivered))
        return {
            carrier: {
                "median_days": median(taken),
                "on_time": sum(days <= promised_days for days in taken) / len(taken),
            }
            for carrier, taken in times.items()
        }
  faulty:
    - {replace: "range(1, span + 1)", by: "range(span)"}
    - {replace: "days <= promised_days", by: "days < promised_days"}

- id: C-30
  category: reports
  input: >
    Write `sales_table(rows)`, which lays out `[region, cents]` rows as plain text. Regions are
    distinct ASCII names, and cents are ints that may be negative. Give one line for each row in the
    given order, then a line of hyphens as wide as the other lines, then a line named `Total` with
    the sum. A line is the name, padded on the right to the longest name (`Total` included), two
    spaces, and the amount, padded on the left to the longest amount (the total included). Write
    123456 cents as `1,234.56`, and -5 as `(0.05)`. Join the lines with `\n`, with none at the end.
    With no rows there are just the hyphens and a total of `0.00`.
  checks:
    - type: code
      function: sales_table
      tests:
        - args: [[[North, 123456], [East, 500]]]
          expected: "North  1,234.56\nEast       5.00\n---------------\nTotal  1,239.56"
      edge_tests:
        - {args: [[]], expected: "-----------\nTotal  0.00"}
        - {args: [[[EU, -5]]], expected: "EU     (0.05)\n-------------\nTotal  (0.05)"}
      hidden_tests:
        - args: [[[Overseas, 60000], [UK, 40000]]]
          expected: "Overseas    600.00\nUK          400.00\n------------------\nTotal     1,000.00"
        - args: [[[A, -1], [B, -123455]]]
          expected: "A          (0.01)\nB      (1,234.55)\n-----------------\nTotal  (1,234.56)"
  reference: |
    def money(cents):
        whole, part = divmod(abs(cents), 100)
        text = f"{whole:,}.{part:02}"
        return f"({text})" if cents < 0 else text


    def sales_table(rows):
        """The rows and their total in aligned columns."""
        total = sum(cents for _, cents in rows)
        cells = [(name, money(cents)) for name, cents in [*rows, ("Total", total)]]
        left = max(len(name) for name, _ in cells)
        right = max(len(amount) for _, amount in cells)
        lines = [f"{name:<{left}}  {amount:>{right}}" for name, amount in cells]
        return "\n".join([*lines[:-1], "-" * len(lines[-1]), lines[-1]])
  faulty:
    - {replace: "abs(cents)", by: "cents"}
    - {replace: "for _, amount in cells)", by: "for _, amount in cells[:-1] or cells)"}
