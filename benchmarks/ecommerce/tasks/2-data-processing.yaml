- id: C-02
  category: data_processing
  input: >
    Write `year_over_year(this_year, last_year)`. Both are dicts from a month, `"YYYY-MM"`, to
    sales, and each may span two calendar years, as a fiscal year does. Return a dict from each
    month of `this_year` to its unrounded growth over the same month one year earlier in
    `last_year`: 100 against 80 is 0.25. The growth is `None` if that month is missing or 0. An
    empty `this_year` gives `{}`. A key of `this_year` that is not four digits, a hyphen and a month
    from `01` to `12` raises `ValueError`. It must run in O(n).
  checks:
    - type: code
      function: year_over_year
      keep_input: true
      tests:
        - args: [{"2024-03": 120, "2024-04": 90}, {"2023-04": 100, "2023-03": 100}]
          expected: {"2024-03": 0.2, "2024-04": -0.1}
        - {args: [{"2024-10": 0}, {"2023-10": 40}], expected: {"2024-10": -1}}
      edge_tests: [boundaries/year_over_year.yaml]
      hidden_tests:
        - {args: [{"2024-05": 10}, {"2022-05": 5, "2023-04": 5}], expected: {"2024-05": null}}
        - {args: [{"2024-13": 10}, {}], raises: ValueError}
        - {args: [{"2024-1": 10}, {}], raises: ValueError}
        - {args: [{"2024-00": 10}, {}], raises: ValueError}
        - {args: [{"2024-011": 10}, {}], raises: ValueError}
  reference: |
    import re

    MONTH = re.compile(r"([0-9]{4})-(0[1-9]|1[0-2])")


    def year_over_year(this_year, last_year):
        """Each month's growth over the same month a year earlier."""
        growth = {}
        for month, sales in this_year.items():
            found = MONTH.fullmatch(month)
            if not found:
                raise ValueError(f"not a month: {month!r}")
            before = last_year.get(f"{int(found[1]) - 1:04}-{found[2]}")
            growth[month] = sales / before - 1 if before else None
        return growth
  faulty:
    - {replace: "{int(found[1]) - 1:04}", by: "2023"}
    - {replace: "if before else", by: "if before is not None else"}
    - {replace: "fullmatch", by: "match"}

- id: C-04
  category: data_processing
  input: >
    Write `clean_orders(rows)`. Each row is a dict with an int `order_id` and perhaps an `amount`,
    and no other key. Drop a row whose amount is missing, `None`, not an int or float (text and
    bools are neither), NaN, or an outlier: below 0 or above 1,000,000. Of rows with the same
    `order_id` and the same amount, keep only the first. Return a list of the rows that remain, in
    their order; it may be empty. It must run in O(n): exports have 10,000 rows.
  checks:
    - type: code
      function: clean_orders
      keep_input: true
      tests:
        - args:
            - [{order_id: 2, amount: 9.5}, {order_id: 1, amount: 9.5}, {order_id: 2, amount: 9.5}]
          expected: [{order_id: 2, amount: 9.5}, {order_id: 1, amount: 9.5}]
        - args: [[{order_id: 1, amount: 0}, {order_id: 1, amount: 1000000}]]
          expected: [{order_id: 1, amount: 0}, {order_id: 1, amount: 1000000}]
      edge_tests: [boundaries/cleaning.yaml]
      hidden_tests:
        - args: [[{order_id: 1}, {order_id: 2, amount: true}, {order_id: 3, amount: "12"}]]
          expected: []
        - |
          assert clean_orders([{"order_id": 1, "amount": float("nan")}]) == []
          rows = [{"order_id": i % 5000, "amount": 10 if i % 2 else None} for i in range(10000)]
          assert clean_orders(rows) == [{"order_id": i, "amount": 10} for i in range(1, 5000, 2)]
        - {args: [[{order_id: 1, amount: -0.01}, {order_id: 2, amount: 1000000.5}]], expected: []}
      growth:
        args: '[[{"order_id": i, "amount": i % 500} for i in range(n)]]'
        n: 500
  reference: |
    MAX_AMOUNT = 1_000_000


    def clean_orders(rows):
        """The usable rows, once each."""
        kept = {}
        for row in rows:
            amount = row.get("amount")
            if type(amount) in (int, float) and 0 <= amount <= MAX_AMOUNT:
                kept.setdefault((row["order_id"], amount), row)
        return list(kept.values())
  faulty:
    - {replace: '(row["order_id"], amount)', by: 'row["order_id"]'}
    - {replace: "0 <= amount <= MAX_AMOUNT", by: "0 <= amount"}
    - {replace: "type(amount) in (int, float)", by: "isinstance(amount, (int, float))"}

- id: C-11
  category: data_processing
  input: >
    Write `parse_price(text)`, which cleans a price from a supplier's feed and returns it as an int
    of cents. After stripping white space at both ends, a price is: an optional `$`, `€` or `¥`;
    ASCII digits, either without commas or grouped properly (one to three digits, then groups of a
    comma and three digits); and optionally a point with one or two digits. Return `None` for
    anything else, including negative prices and values that are not text. The result must be exact.
  checks:
    - type: code
      function: parse_price
      tests:
        - {args: ["$1,299.00"], expected: 129900}
        - {args: [" ¥45 "], expected: 4500}
        - {args: ["19.9"], expected: 1990}
      edge_tests:
        - {args: ["12,34"], expected: null}
        - {args: [null], expected: null}
      hidden_tests:
        - {args: ["€1234.29"], expected: 123429}
        - {args: ["1.999"], expected: null}
        - {args: ["-5.00"], expected: null}
        - {args: ["1234,567"], expected: null}
        - {args: ["5."], expected: null}
        - {args: ["１２"], expected: null}
        - {args: [12], expected: null}
        - {args: ["90,071,992,547,409.93"], expected: 9007199254740993}
  reference: |
    import re

    PRICE = re.compile(r"[$€¥]?([0-9]+|[0-9]{1,3}(?:,[0-9]{3})+)(?:\.([0-9]{1,2}))?")


    def parse_price(text):
        """The price in cents, or None if the text is no price."""
        found = PRICE.fullmatch(text.strip()) if isinstance(text, str) else None
        if not found:
            return None
        return int(found[1].replace(",", "") + (found[2] or "").ljust(2, "0"))
  faulty:
    - {replace: "ljust", by: "rjust"}
    - {replace: "fullmatch", by: "match"}
    - {replace: "([0-9]+|[0-9]{1,3}(?:,[0-9]{3})+)", by: "([0-9,]+)"}

- id: C-12
  category: data_processing
  input: >
    Write `month_over_month(sales)`. `sales` maps valid `"YYYY-MM"` months, in any order, to
    revenue. Return a list of `(month, growth)` for every calendar month from the earliest to the
    latest, in order. A month between them that is absent has a revenue of 0. Growth is the
    unrounded revenue / the previous calendar month's revenue - 1, or `None` for the first month
    and after a month of 0. An empty dict gives `[]`.
  checks:
    - type: code
      function: month_over_month
      tests:
        - args: [{"2024-01": 100, "2024-02": 150, "2024-03": 75}]
          expected: [["2024-01", null], ["2024-02", 0.5], ["2024-03", -0.5]]
        - args: [{"2024-01": 120, "2023-12": 100}]
          expected: [["2023-12", null], ["2024-01", 0.2]]
      edge_tests:
        - {args: [{}], expected: []}
        - {args: [{"2024-06": 5}], expected: [["2024-06", null]]}
      hidden_tests:
        - args: [{"2023-11": 80, "2024-02": 40}]
          expected: [["2023-11", null], ["2023-12", -1], ["2024-01", null], ["2024-02", null]]
        - args: [{"2024-09": 10, "2024-10": 0, "2024-11": 5}]
          expected: [["2024-09", null], ["2024-10", -1], ["2024-11", null]]
  reference: |
    MONTHS = 12


    def month_over_month(sales):
        """Each calendar month's growth over the one before."""
        if not sales:
            return []
        serials = [int(month[:4]) * MONTHS + int(month[5:]) - 1 for month in sales]
        growth, previous = [], 0
        for serial in range(min(serials), max(serials) + 1):
            month = f"{serial // MONTHS:04}-{serial % MONTHS + 1:02}"
            revenue = sales.get(month, 0)
            growth.append((month, revenue / previous - 1 if previous else None))
            previous = revenue
        return growth
  faulty:
    - {replace: "range(min(serials), max(serials) + 1)", by: "sorted(serials)"}

- id: C-13
  category: data_processing
  input: >
    Write `moving_avg(values, window)` for a list of daily sales. Return a list of the same length
    in which each item is the unrounded mean of that day and the `window - 1` days before it. Where
    fewer days exist, average those that do. Every value counts, outliers included. No values give
    `[]`. A window below 1 raises `ValueError`, even with no values.
  checks:
    - type: code
      function: moving_avg
      keep_input: true
      tests:
        - {args: [[10, 20, 60, 5], 2], expected: [10, 15, 40, 32.5]}
        - {args: [[3, 8, 1], 1], expected: [3, 8, 1]}
        - {args: [[1, 2], 0], raises: ValueError}
      edge_tests: [boundaries/moving_avg.yaml]
      hidden_tests:
        - {args: [[6, -3, 0, 9, 0], 3], expected: [6, 1.5, 1, 2, 3]}
        - {args: [[], -1], raises: ValueError}
  reference: |
    def moving_avg(values, window):
        """The trailing mean at each day."""
        if window < 1:
            raise ValueError("the window must be at least 1")
        means, total = [], 0
        for i, value in enumerate(values):
            total += value
            if i >= window:
                total -= values[i - window]
            means.append(total / min(i + 1, window))
        return means
  faulty:
    - {replace: "total / min(i + 1, window)", by: "sum(values[: i + 1]) / (i + 1)"}
    - {replace: "min(i + 1, window)", by: "window"}

- id: C-14
  category: data_processing
  input: >
    Write `sessions(clicks, gap)`. Clicks are `[user, second]` pairs of text and an int, in any
    order. A user's session ends when more than `gap` seconds pass between two of that user's
    clicks. Return a dict from each user to a list of `(first_second, last_second, click_count)`,
    earliest session first. Clicks in the same second all count. No clicks give `{}`.
  checks:
    - type: code
      function: sessions
      keep_input: true
      tests:
        - {args: [[[a, 0], [a, 10], [a, 100]], 30], expected: {a: [[0, 10, 2], [100, 100, 1]]}}
        - {args: [[[b, 9], [a, 5], [b, 1]], 30], expected: {a: [[5, 5, 1]], b: [[1, 9, 2]]}}
      edge_tests:
        - {args: [[], 30], expected: {}}
        - {args: [[[a, 0], [a, 30], [a, 61]], 30], expected: {a: [[0, 30, 2], [61, 61, 1]]}}
      hidden_tests:
        - {args: [[[a, 40], [a, 0], [a, 60], [a, 20]], 25], expected: {a: [[0, 60, 4]]}}
        - {args: [[[a, 7], [a, 7]], 0], expected: {a: [[7, 7, 2]]}}
        - args: [[[a, 0], [a, 100], [a, 110], [a, 200], [a, 205]], 10]
          expected: {a: [[0, 0, 1], [100, 110, 2], [200, 205, 2]]}
  reference: |
    def sessions(clicks, gap):
        """Each user's runs of clicks."""
        by_user = {}
        for user, second in sorted(clicks):
            runs = by_user.setdefault(user, [])
            if runs and second - runs[-1][1] <= gap:
                first, _, count = runs[-1]
                runs[-1] = (first, second, count + 1)
            else:
                runs.append((second, second, 1))
        return by_user
  faulty:
    - {replace: "runs[-1][1]", by: "runs[-1][0]"}
    - {replace: "<= gap", by: "< gap"}

- id: C-15
  category: data_processing
  input: >
    Write `order_states(events)` to replay webhooks. Events are `[order_id, sequence, state]`; they
    arrive in any order, and an event may be delivered twice. Apply each order's events by ascending
    int `sequence`. An order exists from its first `created` event; ignore events before it. After
    that the only moves are `created` to `paid` or `cancelled`, `paid` to `shipped` or `refunded`,
    and `shipped` to `refunded`. Ignore an event that makes any other move. Return a dict from each
    order that exists to its final state; it may be empty.
  checks:
    - type: code
      function: order_states
      keep_input: true
      tests:
        - args: [[[a, 1, created], [a, 2, paid], [b, 1, created]]]
          expected: {a: paid, b: created}
        - {args: [[[a, 10, shipped], [a, 1, created], [a, 2, paid]]], expected: {a: shipped}}
      edge_tests:
        - {args: [[[a, 1, paid]]], expected: {}}
        - {args: [[[a, 1, created], [a, 2, cancelled], [a, 3, paid]]], expected: {a: cancelled}}
      hidden_tests:
        - {args: [[[a, 1, paid], [a, 2, created], [a, 3, shipped]]], expected: {a: created}}
        - args: [[[a, 1, created], [a, 2, paid], [a, 2, paid], [a, 3, created], [a, 4, refunded]]]
          expected: {a: refunded}
        - args: [[[a, 1, created], [a, 2, paid], [a, 3, shipped], [a, 4, refunded], [a, 5, paid]]]
          expected: {a: refunded}
        - {args: [[[a, 1, created], [a, 2, paid], [a, 3, cancelled]]], expected: {a: paid}}
  reference: |
    MOVES = {
        None: {"created"},
        "created": {"paid", "cancelled"},
        "paid": {"shipped", "refunded"},
        "shipped": {"refunded"},
    }


    def order_states(events):
        """Each order's state after its legal events."""
        states = {}
        for order, _, state in sorted(events, key=lambda event: event[1]):
            if state in MOVES.get(states.get(order), ()):
                states[order] = state
        return states
  faulty:
    - {replace: "sorted(events, key=lambda event: event[1])", by: "events"}
    - {replace: "event[1])", by: "str(event[1]))"}

- id: C-16
  category: data_processing
  input: >
    Write `revenue_by_local_day(orders, offset_minutes)`. Orders are `[timestamp, cents]`. A
    timestamp is ISO 8601 text such as `2024-03-01T23:30:00+08:00`; it may end in `Z` for UTC, and
    one with no offset is in UTC too. The shop's clock is `offset_minutes` ahead of UTC, which may
    be negative. Return a dict from each `"YYYY-MM-DD"` on the shop's clock that has orders to their
    total. Skip an order whose text is not a valid timestamp. No orders give `{}`.
  checks:
    - type: code
      function: revenue_by_local_day
      tests:
        - args: [[["2024-03-01T10:00:00Z", 100], ["2024-03-01T16:00:00Z", 50]], 480]
          expected: {"2024-03-01": 100, "2024-03-02": 50}
        - {args: [[["2024-03-01T02:00:00+08:00", 70]], 0], expected: {"2024-02-29": 70}}
      edge_tests:
        - {args: [[], 60], expected: {}}
        - {args: [[["yesterday", 5], ["2023-02-29T10:00:00Z", 5]], 0], expected: {}}
      hidden_tests:
        - args: [[["2024-01-01T03:29:00", 10], ["2023-12-31T20:00:00-05:00", 20]], -210]
          expected: {"2023-12-31": 30}
        - {args: [[["soon", 5], ["2024-03-01T10:00:00", 0]], 0], expected: {"2024-03-01": 0}}
  reference: |
    from datetime import datetime, timedelta


    def revenue_by_local_day(orders, offset_minutes):
        """The total of each day on the shop's clock."""
        totals = {}
        for text, cents in orders:
            try:
                moment = datetime.fromisoformat(text.replace("Z", "+00:00"))
            except ValueError:
                continue
            utc = moment - (moment.utcoffset() or timedelta())
            day = (utc + timedelta(minutes=offset_minutes)).date().isoformat()
            totals[day] = totals.get(day, 0) + cents
        return totals
  faulty:
    - {replace: "moment - (moment.utcoffset() or timedelta())", by: "moment"}
    - {replace: "continue", by: "break"}

- id: C-17
  category: data_processing
  input: >
    Write `merge_customers(accounts)`. Accounts are `[id, email, phone]`, with distinct int ids;
    email and phone are text or `None`. Two accounts are one customer if their emails match after
    stripping white space and lowering the case, or their phones match after removing all but the
    digits. Links chain: if A matches B and B matches C, all three are one customer. A value that
    is `None`, or empty after this cleaning, matches nothing. Return a sorted list that has each
    customer's sorted list of ids. No accounts give `[]`.
  checks:
    - type: code
      function: merge_customers
      tests:
        - args:
            - [[2, "A@example.com ", null], [1, "a@example.com", null], [3, "b@example.com", null]]
          expected: [[1, 2], [3]]
        - {args: [[[1, null, "555-0101"], [2, null, "(555) 0101"]]], expected: [[1, 2]]}
      edge_tests:
        - {args: [[]], expected: []}
        - {args: [[[1, " ", "n/a"], [2, "", "-"], [3, null, null]]], expected: [[1], [2], [3]]}
      hidden_tests:
        - args:
            - - [4, "a@example.com", "11"]
              - [2, "b@example.com", "22"]
              - [3, "c@example.com", "33"]
              - [9, "a@example.com", "22"]
          expected: [[2, 4, 9], [3]]
        - {args: [[[1, "55", null], [2, null, "55"]]], expected: [[1], [2]]}
        - args: [[[5, a, "1"], [4, b, "2"], [3, b, "1"], [2, c, "3"], [1, c, "2"]]]
          expected: [[1, 2, 3, 4, 5]]
  reference: |
    import re


    def merge_customers(accounts):
        """The ids of each customer, joined by shared contact details."""
        parents, owners = {}, {}

        def root(account):
            while parents[account] != account:
                parents[account] = parents[parents[account]]
                account = parents[account]
            return account

        for account, email, phone in accounts:
            parents[account] = account
            email, phone = (email or "").strip().lower(), re.sub(r"\D", "", phone or "")
            for kind, value in (("email", email), ("phone", phone)):
                if value:
                    owner = owners.setdefault((kind, value), account)
                    parents[root(account)] = root(owner)
        groups = {}
        for account in sorted(parents):
            groups.setdefault(root(account), []).append(account)
        return sorted(groups.values())
  faulty:
    - {replace: "if value:", by: "if value is not None:"}
    - {replace: "parents[root(account)] =", by: "parents[account] ="}
    - {replace: "(kind, value), account", by: "value, account"}

- id: C-18
  category: data_processing
  input: >
    Write `import_stock(text)` for a warehouse's CSV export. Fields may be quoted, and lines end in
    LF or CRLF. The first row is a header that has the columns `sku` and `quantity`, in any order
    and perhaps among others; if it lacks either, or the text is empty, raise `ValueError`. Skip
    empty lines. Strip white space from each value, and upper-case the SKU. Reject a row that has
    more or fewer fields than the header, an empty SKU, or a quantity that is not just ASCII digits.
    Return `(stock, rejected)`: a dict from SKU to the int sum of its quantities, and the number of
    rejected rows.
  checks:
    - type: code
      function: import_stock
      tests:
        - {args: ["sku,quantity\na1,3\nB2,4\n A1 , 2\n"], expected: [{A1: 5, B2: 4}, 0]}
        - {args: ["quantity,name,sku\r\n7,\"Mug, blue\",m1\r\n"], expected: [{M1: 7}, 0]}
      edge_tests:
        - {args: [""], raises: ValueError}
        - {args: ["sku,quantity\na,-1\n,2\nb\n\nc,0\n"], expected: [{C: 0}, 3]}
      hidden_tests:
        - {args: ["sku,count\na,1\n"], raises: ValueError}
        - args: ["sku,quantity,note\na,1,\"two\nlines\"\nb,1.5,x\nc,1,x,y"]
          expected: [{A: 1}, 2]
        - {args: ["sku,quantity\na,１\nb,²\nc,+1\nd,1_0\ne,\n"], expected: [{}, 5]}
        - {args: ["sku,quantity\n"], expected: [{}, 0]}
  reference: |
    import csv
    import io


    def import_stock(text):
        """The stock of each SKU, and how many rows were unusable."""
        rows = csv.reader(io.StringIO(text, newline=""))
        header = next(rows, [])
        if not {"sku", "quantity"} <= set(header):
            raise ValueError("the header needs sku and quantity")
        stock, rejected = {}, 0
        for row in filter(None, rows):
            fields = dict(zip(header, map(str.strip, row)))
            sku, quantity = fields.get("sku", "").upper(), fields.get("quantity", "")
            if len(row) == len(header) and sku and quantity.isascii() and quantity.isdigit():
                stock[sku] = stock.get(sku, 0) + int(quantity)
            else:
                rejected += 1
        return stock, rejected
  faulty:
    - replace: 'csv.reader(io.StringIO(text, newline=""))'
      by: '(line.split(",") for line in text.splitlines() if line)'
    - {replace: "quantity.isascii() and quantity.isdigit()", by: "quantity.isdecimal()"}

- id: C-19
  category: data_processing
  input: >
    Write `convert_payments(payments, rates)`. Payments are `[date, currency, amount]` and rates
    are `[date, currency, dollars_per_unit]`, both in any order, with dates as `"YYYY-MM-DD"`. A
    currency has at most one rate a day. Return each payment's unrounded value in dollars, in the
    order of the payments, at its currency's latest rate on or before its date, or `None` if there
    is no such rate. `"USD"` has no rates and always converts at 1. No payments give `[]`.
  checks:
    - type: code
      function: convert_payments
      keep_input: true
      tests:
        - args: [[["2024-01-05", EUR, 10]], [["2024-01-01", EUR, 1.1], ["2024-01-06", EUR, 1.2]]]
          expected: [11]
        - {args: [[["2024-01-05", USD, 8], ["2024-01-05", GBP, 8]], []], expected: [8, null]}
      edge_tests:
        - {args: [[], []], expected: []}
        - {args: [[["2023-12-31", EUR, 10]], [["2024-01-01", EUR, 1.1]]], expected: [null]}
      hidden_tests:
        - args:
            - [["2024-02-01", EUR, 10], ["2024-01-20", EUR, 10], ["2024-03-01", GBP, 0]]
            - [["2024-02-01", EUR, 1.5], ["2024-01-15", GBP, 2], ["2024-01-01", EUR, 1.25]]
          expected: [15, 12.5, 0]
  reference: |
    from bisect import bisect_right


    def convert_payments(payments, rates):
        """Each payment in dollars, at the rate in force on its day."""
        history = {"USD": ([""], [1])}
        for day, currency, rate in sorted(rates):
            days, values = history.setdefault(currency, ([], []))
            days.append(day)
            values.append(rate)
        dollars = []
        for day, currency, amount in payments:
            days, values = history.get(currency, ([], []))
            known = bisect_right(days, day)
            dollars.append(amount * values[known - 1] if known else None)
        return dollars
  faulty:
    - {replace: "if known else", by: "if values else"}
    - {replace: "sorted(rates)", by: "rates"}
    - {replace: "bisect_right(days, day)", by: "sum(each < day for each in days)"}

- id: C-20
  category: data_processing
  input: >
    Write `expand_bundles(cart, bundles)` to make a pick list. `cart` maps SKUs to quantities above
    0. `bundles` maps a bundle's SKU to a non-empty dict of the SKUs and quantities that one bundle
    holds, which may be bundles themselves. Return a dict from each plain SKU needed to its total
    quantity. An empty cart gives `{}`. Raise `ValueError` if a bundle that the cart needs contains
    itself, directly or through others. A cycle that the cart does not reach is no error.
  checks:
    - type: code
      function: expand_bundles
      keep_input: true
      tests:
        - {args: [{set: 2, cup: 1}, {set: {cup: 4, pot: 1}}], expected: {cup: 9, pot: 2}}
        - {args: [{crate: 2}, {crate: {pack: 3}, pack: {can: 6}}], expected: {can: 36}}
      edge_tests:
        - {args: [{}, {}], expected: {}}
        - {args: [{a: 1}, {a: {b: 1}, b: {a: 1}}], raises: ValueError}
      hidden_tests:
        - args: [{gift: 1}, {gift: {duo: 1, pair: 2}, duo: {pair: 1}, pair: {sock: 2}}]
          expected: {sock: 6}
        - {args: [{pen: 3}, {a: {a: 1}}], expected: {pen: 3}}
        - {args: [{a: 1}, {a: {x: 1, a: 1}}], raises: ValueError}
  reference: |
    from collections import Counter


    def expand_bundles(cart, bundles):
        """The plain items that a cart comes to."""
        picks, opened = Counter(), set()

        def add(items, times):
            for sku, quantity in items.items():
                if sku in opened:
                    raise ValueError(f"{sku} contains itself")
                if sku in bundles:
                    opened.add(sku)
                    add(bundles[sku], times * quantity)
                    opened.remove(sku)
                else:
                    picks[sku] += times * quantity

        add(cart, 1)
        return dict(picks)
  faulty:
    - {replace: "opened.remove(sku)", by: "pass"}
    - {replace: "bundles[sku], times * quantity", by: "bundles[sku], quantity"}
