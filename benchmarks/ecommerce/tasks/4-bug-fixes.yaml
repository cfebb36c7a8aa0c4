- id: B-01
  category: bug_fixes
  input: |
    Fix `order_month(text)`. `order_month("20240101")` fails with:

        ValueError: time data '20240101' does not match format '%Y-%m'

    It must accept exactly the forms `YYYYMMDD`, `YYYY-MM-DD` and `YYYY-MM`, with every digit
    written, and return the month as `"YYYY-MM"`. Any other text raises `ValueError`, and so does a
    date that is not in the calendar.
  checks:
    - type: code
      function: order_month
      keep_signatures: true
      starter: |
        from datetime import datetime


        def order_month(text):
            return datetime.strptime(text, "%Y-%m").strftime("%Y-%m")
      tests:
        - {args: ["20240101"], expected: "2024-01"}
        - {args: ["2023-12"], expected: "2023-12"}
      edge_tests:
        - {args: ["20230229"], raises: ValueError}
      hidden_tests:
        - {args: ["2024-02-29"], expected: "2024-02"}
        - {args: ["202411"], raises: ValueError}
        - {args: ["2024-1-05"], raises: ValueError}
        - {args: ["2024-13"], raises: ValueError}
        - {args: ["2024-01-01T10"], raises: ValueError}
  reference: |
    from datetime import datetime

    FORMATS = ("%Y%m%d", "%Y-%m-%d", "%Y-%m")


    def order_month(text):
        """The month of a date in any of the known forms."""
        for form in FORMATS:
            try:
                day = datetime.strptime(text, form)
            except ValueError:
                continue
            # strptime also takes months and days of one digit.
            if day.strftime(form) == text:
                return day.strftime("%Y-%m")
        raise ValueError(f"not a date: {text!r}")
  faulty:
    - {replace: "day.strftime(form) == text", by: "day"}

- id: B-02
  category: bug_fixes
  input: |
    Fix `average_amount(amounts)`. One gap in the data spoils the dashboard:

        average_amount([100, float("nan"), 200]) gave nan, but should give 150

    NaN and `None` mark missing amounts, which count in neither the sum nor the divisor. Zero and
    negative amounts count. Return the unrounded mean, or `None` if no amount is present.
  checks:
    - type: code
      function: average_amount
      keep_signatures: true
      keep_input: true
      starter: |
        def average_amount(amounts):
            return sum(amounts) / len(amounts)
      tests:
        - |
          assert average_amount([100, float("nan"), 200]) == 150
        - {args: [[10, null, 15]], expected: 12.5}
      edge_tests:
        - {args: [[]], expected: null}
      hidden_tests:
        - {args: [[0, -10, 40]], expected: 10}
        - |
          assert average_amount([float("nan"), None]) is None
  reference: |
    from math import isnan


    def average_amount(amounts):
        """The mean of the amounts that are present."""
        present = [amount for amount in amounts if amount is not None and not isnan(amount)]
        return sum(present) / len(present) if present else None
  faulty:
    - {replace: "len(present)", by: "len(amounts)"}
    - {replace: "amount is not None and", by: "amount and"}

- id: B-03
  category: bug_fixes
  input: |
    Fix `unit_price(line)`. `unit_price({"amount": "59.70", "quantity": 3})` fails with:

        TypeError: unsupported operand type(s) for /: 'str' and 'int'

    `amount` is a number, or text that holds one, perhaps with thousands commas and surrounding
    spaces. `quantity` is an int. Return amount / quantity as an unrounded float. Text that is not a
    finite number raises `ValueError`. A quantity of 0 gives `None`, whatever the amount.
  checks:
    - type: code
      function: unit_price
      keep_signatures: true
      keep_input: true
      starter: |
        def unit_price(line):
            if line["quantity"] == 0:
                return None
            return line["amount"] / line["quantity"]
      tests:
        - {args: [{amount: "59.70", quantity: 3}], expected: 19.9}
        - {args: [{amount: 10, quantity: 4}], expected: 2.5}
      edge_tests:
        - {args: [{amount: free, quantity: 0}], expected: null}
      hidden_tests:
        - {args: [{amount: " 1,200.50 ", quantity: 2}], expected: 600.25}
        - {args: [{amount: "NaN", quantity: 1}], raises: ValueError}
        - {args: [{amount: inf, quantity: 1}], raises: ValueError}
        - {args: [{amount: free, quantity: 1}], raises: ValueError}
  reference: |
    from math import isfinite


    def unit_price(line):
        """The price of one unit, from an amount that may be text."""
        if line["quantity"] == 0:
            return None
        amount = float(str(line["amount"]).replace(",", ""))
        if not isfinite(amount):
            raise ValueError(f"not an amount: {line['amount']!r}")
        return amount / line["quantity"]
  faulty:
    - {replace: '.replace(",", "")', by: ""}
    - {replace: "not isfinite(amount)", by: "amount != amount"}

- id: B-04
  category: bug_fixes
  input: |
    Fix `store_growth(current, last)`. For a new store, `store_growth({"web": 50}, {"web": 0})`
    fails with:

        ZeroDivisionError: division by zero

    Both dicts map stores to sales of 0 or more. Return a dict from each store in `current` to its
    unrounded `current / last - 1`. Where the last sales are 0, `None` or absent, the growth is
    `None`, even if the current sales are 0 too.
  checks:
    - type: code
      function: store_growth
      keep_signatures: true
      keep_input: true
      starter: |
        def store_growth(current, last):
            return {store: sales / last[store] - 1 for store, sales in current.items()}
      tests:
        - {args: [{web: 50}, {web: 0}], expected: {web: null}}
        - {args: [{web: 150, app: 0}, {web: 100, app: 20}], expected: {web: 0.5, app: -1}}
      edge_tests:
        - {args: [{}, {web: 10}], expected: {}}
      hidden_tests:
        - args: [{web: 0, app: 5, kiosk: 5}, {web: 0, app: null}]
          expected: {web: null, app: null, kiosk: null}
  reference: |
    def store_growth(current, last):
        """Each store's growth, or None where there is nothing to compare with."""
        return {
            store: sales / last[store] - 1 if last.get(store) else None
            for store, sales in current.items()
        }
  faulty:
    - {replace: "else None", by: "else 0"}
    - {replace: "last.get(store)", by: "last[store] != 0"}

- id: B-05
  category: bug_fixes
  input: |
    Fix `last_week_average(daily)`. It fails for a shop that opened three days ago:

        last_week_average([100, 200, 300])
        IndexError: list index out of range

    `daily` holds each day's sales, oldest first. Return the unrounded mean of the last 7 days, or
    of the days that exist if there are fewer. Days with no sales count. No days give `None`.
  checks:
    - type: code
      function: last_week_average
      keep_signatures: true
      keep_input: true
      starter: |
        def last_week_average(daily):
            total = 0
            for back in range(1, 8):
                total += daily[-back]
            return total / 7
      tests:
        - {args: [[100, 200, 300]], expected: 200}
        - {args: [[1, 2, 3, 4, 5, 6, 7]], expected: 4}
      edge_tests:
        - {args: [[]], expected: null}
      hidden_tests:
        - {args: [[900, 900, 10, 10, 10, 10, 10, 10, 80]], expected: 20}
        - {args: [[0, 5]], expected: 2.5}
  reference: |
    def last_week_average(daily):
        """The mean of up to 7 last days."""
        week = daily[-7:]
        return sum(week) / len(week) if week else None
  faulty:
    - {replace: "len(week)", by: "7"}
    - {replace: "daily[-7:]", by: "daily"}

- id: B-06
  category: bug_fixes
  input: |
    Fix `yearly_change(rows, year, month)`, which compares with the wrong row:

        yearly_change([[2023, 3, 80], [2024, 2, 50], [2024, 3, 100]], 2024, 3)
        gave 1.0, but should give 0.25

    Rows are `[year, month, sales]`, in any order, at most one a month, and months may be missing.
    Return the unrounded growth of the given month over the same month of `year - 1`. Return `None`
    if either row is missing, or the earlier sales are 0.
  checks:
    - type: code
      function: yearly_change
      keep_signatures: true
      keep_input: true
      starter: |
        def yearly_change(rows, year, month):
            ordered = sorted(rows)
            for at, row in enumerate(ordered):
                if at and row[0] == year and row[1] == month:
                    before = ordered[at - 1][2]
                    return row[2] / before - 1 if before else None
            return None
      tests:
        - {args: [[[2023, 3, 80], [2024, 2, 50], [2024, 3, 100]], 2024, 3], expected: 0.25}
      edge_tests:
        - {args: [[[2022, 3, 80], [2024, 3, 100]], 2024, 3], expected: null}
        - {args: [[[2023, 3, 0], [2024, 3, 100]], 2024, 3], expected: null}
      hidden_tests:
        - {args: [[[2024, 1, 0], [2023, 12, 70], [2023, 1, 40]], 2024, 1], expected: -1}
        - {args: [[[2023, 6, 40]], 2024, 6], expected: null}
  reference: |
    def yearly_change(rows, year, month):
        """Growth over the same month a year earlier."""
        by_year = {row_year: sales for row_year, row_month, sales in rows if row_month == month}
        now, before = by_year.get(year), by_year.get(year - 1)
        if now is None or not before:
            return None
        return now / before - 1
  faulty:
    - {replace: "now is None", by: "not now"}
    - {replace: "by_year.get(year - 1)", by: "by_year.get(min(by_year, default=0))"}

- id: B-07
  category: bug_fixes
  input: |
    Fix `reserve(stock, orders)`. A refused order keeps hold of stock:

        reserve({"a": 1}, [[["a", 1], ["b", 1]], [["a", 1]]])
        gave ([], {'a': 0}), but should give ([1], {'a': 0})

    Each order is a list of `[sku, quantity]` lines with quantities above 0, and may name a SKU more
    than once. Take the orders in turn. Accept one only if all its lines together can be met from
    what is left; otherwise it takes nothing. An unknown SKU has no stock. Return the list of the
    accepted orders' indexes, and a new dict of what is left, with the same keys as `stock`.
  checks:
    - type: code
      function: reserve
      keep_signatures: true
      keep_input: true
      starter: |
        def reserve(stock, orders):
            left, accepted = dict(stock), []
            for index, lines in enumerate(orders):
                for sku, quantity in lines:
                    if left.get(sku, 0) < quantity:
                        break
                    left[sku] -= quantity
                else:
                    accepted.append(index)
            return accepted, left
      tests:
        - {args: [{a: 1}, [[[a, 1], [b, 1]], [[a, 1]]]], expected: [[1], {a: 0}]}
        - {args: [{a: 5, b: 2}, [[[a, 2], [b, 2]], [[b, 1]]]], expected: [[0], {a: 3, b: 0}]}
      edge_tests:
        - {args: [{a: 2}, []], expected: [[], {a: 2}]}
      hidden_tests:
        - {args: [{a: 3}, [[[a, 2], [a, 2]], [[a, 1], [a, 1]]]], expected: [[1], {a: 1}]}
        - args: [{a: 2, b: 1}, [[[a, 1], [b, 2]], [[c, 1]], [[a, 2]]]]
          expected: [[2], {a: 0, b: 1}]
  reference: |
    from collections import Counter


    def reserve(stock, orders):
        """Reserves whole orders, first come, first served."""
        left, accepted = dict(stock), []
        for index, lines in enumerate(orders):
            wanted = Counter()
            for sku, quantity in lines:
                wanted[sku] += quantity
            if all(left.get(sku, 0) >= quantity for sku, quantity in wanted.items()):
                for sku, quantity in wanted.items():
                    left[sku] -= quantity
                accepted.append(index)
        return accepted, left
  faulty:
    - {replace: "in wanted.items()):", by: "in lines):"}

- id: B-08
  category: bug_fixes
  input: |
    Fix `billing_dates(start, count)`. A subscription's billing day drifts after a short month:

        billing_dates("2024-01-31", 2)
        gave ['2024-02-29', '2024-03-29'], but should give ['2024-02-29', '2024-03-31']

    Return the next `count` monthly billing dates after `start`, all as `"YYYY-MM-DD"`. Each falls
    on the same day of the month as `start`, or on the last day of a month that is too short. A
    count of 0 gives `[]`. The code may have more faults than this one.
  checks:
    - type: code
      function: billing_dates
      keep_signatures: true
      starter: |
        from calendar import monthrange
        from datetime import date


        def billing_dates(start, count):
            day, dates = date.fromisoformat(start), []
            for _ in range(count):
                year, month = day.year + (day.month + 1) // 12, (day.month + 1) % 12
                day = date(year, month, min(day.day, monthrange(year, month)[1]))
                dates.append(day.isoformat())
            return dates
      tests:
        - {args: ["2024-01-31", 2], expected: ["2024-02-29", "2024-03-31"]}
        - {args: ["2024-04-30", 1], expected: ["2024-05-30"]}
      edge_tests:
        - {args: ["2024-05-15", 0], expected: []}
      hidden_tests:
        - args: ["2022-11-30", 4]
          expected: ["2022-12-30", "2023-01-30", "2023-02-28", "2023-03-30"]
        - args: ["2023-12-31", 14]
          expected: ["2024-01-31", "2024-02-29", "2024-03-31", "2024-04-30", "2024-05-31", "2024-06-30", "2024-07-31", "2024-08-31", "2024-09-30", "2024-10-31", "2024-11-30", "2024-12-31", "2025-01-31", "2025-02-28"]
  reference: |
    from calendar import monthrange
    from datetime import date


    def billing_dates(start, count):
        """The monthly dates after the start, each worked out from the start itself."""
        first, dates = date.fromisoformat(start), []
        for step in range(count):
            years, index = divmod(first.month + step, 12)
            year, month = first.year + years, index + 1
            dates.append(date(year, month, min(first.day, monthrange(year, month)[1])).isoformat())
        return dates
  faulty:
    - {replace: "first.year + years", by: "first.year"}
    - {replace: "monthrange(year, month)", by: "monthrange(first.year, month)"}

- id: B-09
  category: bug_fixes
  input: |
    The nightly export was stopped. Its log:

        02:00:00 export started: export_pages([[1, 50], [2, 900], [3, 50]], 100)
        02:30:00 executor: job timed out after 1800 s (CPU 100%, no output)
        02:30:05 executor: retry 1 of 1
        03:00:05 executor: job timed out after 1800 s (CPU 100%, no output)

    Fix `export_pages(orders, limit)`. Orders are `[order_id, size]`, with sizes above 0. Keeping
    their order, fill each page with as many as fit within a total size of `limit`. An order larger
    than the limit gets a page to itself. Return the pages as lists of ids, none of them empty. No
    orders give `[]`.
  checks:
    - type: code
      function: export_pages
      keep_signatures: true
      keep_input: true
      timeout_s: 1
      starter: |
        def export_pages(orders, limit):
            pages, at = [], 0
            while at < len(orders):
                page, used = [], 0
                while at < len(orders) and used + orders[at][1] <= limit:
                    page.append(orders[at][0])
                    used += orders[at][1]
                    at += 1
                if page:
                    pages.append(page)
            return pages
      tests:
        - {args: [[[1, 60], [2, 40], [3, 1]], 100], expected: [[1, 2], [3]]}
        - {args: [[[1, 50], [2, 900], [3, 50]], 100], expected: [[1], [2], [3]]}
      edge_tests:
        - {args: [[], 100], expected: []}
      hidden_tests:
        - {args: [[[7, 11], [8, 4], [9, 6], [5, 12]], 10], expected: [[7], [8, 9], [5]]}
  reference: |
    def export_pages(orders, limit):
        """The order ids of each page."""
        pages, used = [], 0
        for order, size in orders:
            if not pages or used + size > limit:
                pages.append([])
                used = 0
            pages[-1].append(order)
            used += size
        return pages
  faulty:
    - {replace: "in orders:", by: "in (each for each in orders if each[1] <= limit):"}
    - {replace: "used + size > limit", by: "used + size >= limit"}

- id: B-10
  category: bug_fixes
  input: |
    The gift card audit was stopped. Its log:

        04:10:00 audit started: unused_cards([[1, 4000000000]], [17, 17, 5000000000])
        04:10:09 executor: job ran out of memory (limit 256 MB) and was killed

    The limit cannot be raised. Fix `unused_cards(batches, redeemed)`. Each batch is `[first,
    last]`, a range of issued serial numbers with both ends included. Batches come in any order, may
    overlap, and may hold billions of serials. `redeemed` lists serials, and may hold repeats and
    serials that were never issued. Return how many distinct issued serials are not redeemed, which
    is 0 if there are no batches.
  checks:
    - type: code
      function: unused_cards
      keep_signatures: true
      keep_input: true
      timeout_s: 2
      memory_mb: 256
      starter: |
        def unused_cards(batches, redeemed):
            issued = []
            for first, last in batches:
                issued += list(range(first, last + 1))
            return len(set(issued) - set(redeemed))
      tests:
        - {args: [[[1, 10], [8, 12]], [9, 12]], expected: 10}
        - {args: [[[1, 4000000000]], [17, 17, 5000000000]], expected: 3999999999}
      edge_tests:
        - {args: [[], [3]], expected: 0}
      hidden_tests:
        - args: [[[9000000001, 9000000005], [1, 8000000000], [5, 6], [7, 20]], [6, 8500000000]]
          expected: 8000000004
        - {args: [[[5, 5], [1, 4], [4, 7]], [1, 5, 7]], expected: 4}
        - {args: [[[3, 3]], []], expected: 1}
  reference: |
    from bisect import bisect_left, bisect_right


    def unused_cards(batches, redeemed):
        """Counts by ranges, without listing their serials."""
        used, unused, counted_to = sorted(set(redeemed)), 0, float("-inf")
        for first, last in sorted(batches):
            first = max(first, counted_to + 1)
            if first <= last:
                unused += last - first + 1 - (bisect_right(used, last) - bisect_left(used, first))
                counted_to = last
        return unused
  faulty:
    - {replace: "counted_to = last", by: "pass"}
    - {replace: "sorted(set(redeemed))", by: "sorted(redeemed)"}
