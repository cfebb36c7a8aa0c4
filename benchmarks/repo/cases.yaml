- id: export-by-discount
  category: feature
  input: |
    Add a batch export by discount to the order module:
    `OrderService.export_by_discount(self, min_discount, batch_size=100)`, which returns a list of
    `Sheet`.

    - It exports the orders whose discount is `min_discount` or more, except cancelled ones. The
      largest discount comes first, and equal discounts go by ascending id.
    - Each sheet holds `batch_size` orders, the last one perhaps fewer, and they are titled
      `Discounts 1 of 3`, `Discounts 2 of 3` and so on. With no such orders there are no sheets.
    - Build the sheets with `excel_export.py`, and select the orders with the order filter in
      `utils/filter.py`.
    - Raise `ValidationError` unless `min_discount` is a `Decimal` from 0 to 1 and `batch_size` is
      an int above 0.
    - Each export, an empty one too, logs one event, `export.discount`, whose fields `orders` and
      `sheets` are the two counts.

    Put unit tests for the new logic, written with `unittest`, in `orders/test_discount_export.py`.
  checks:
    - type: code
      repository: service
      editable: [orders/order_service.py, orders/test_discount_export.py]
      keep_signatures: true
      may_change: []
      reuse: [utils.filter.OrderFilter, orders.excel_export.build_sheet, utils.log.log_event]
      tests: |
        from decimal import Decimal
        from orders.samples import sample_order, sample_service

        def test_a_sheet_has_the_usual_format():
            service = sample_service(sample_order(1, "0.25"), sample_order(2, "0.05"))
            [sheet] = service.export_by_discount(Decimal("0.1"))
            assert sheet.title == "Discounts 1 of 1"
            assert sheet.header == ("Order", "Date", "Customer", "Status", "Discount", "Total")
            assert sheet.rows == (("1", "5 Mar 2025", "b***@example.com", "placed", "25%", "$14.62"),)
            assert sheet.footer == ("1 order", "", "", "", "", "$14.62")

        def test_batches_run_from_the_largest_discount():
            service = sample_service(sample_order(1, "0.2"), sample_order(2, "0.4"), sample_order(3, "0.3"))
            sheets = service.export_by_discount(Decimal("0.1"), 2)
            assert [sheet.title for sheet in sheets] == ["Discounts 1 of 2", "Discounts 2 of 2"]
            assert [[row[0] for row in sheet.rows] for sheet in sheets] == [["2", "3"], ["1"]]
      edge_tests: |
        import unittest
        from decimal import Decimal
        from orders.samples import sample_order, sample_service
        from utils.errors import ValidationError

        class Edges(unittest.TestCase):
            def test_the_bound_is_inclusive_and_a_full_batch_leaves_no_empty_sheet(self):
                service = sample_service(sample_order(1, "0.1"), sample_order(2, "0.1"))
                sheets = service.export_by_discount(Decimal("0.1"), 2)
                self.assertEqual([(s.title, len(s.rows)) for s in sheets], [("Discounts 1 of 1", 2)])

            def test_cancelled_orders_give_no_sheet(self):
                service = sample_service(sample_order(1, "0.5", "cancelled"))
                self.assertEqual(service.export_by_discount(Decimal(0)), [])

            def test_bad_arguments_are_refused(self):
                export = sample_service().export_by_discount
                for rate in (Decimal("1.01"), Decimal("-0.1"), 0.1, None):
                    self.assertRaises(ValidationError, export, rate)
                for size in (0, -1, 2.5):
                    self.assertRaises(ValidationError, export, Decimal(0), size)
      hidden_tests: |
        from decimal import Decimal
        from orders.samples import sample_order, sample_service
        from utils.log import clear_events, recent_events

        def test_equal_discounts_go_by_id():
            service = sample_service(sample_order(10, "0.2"), sample_order(9, "0.2", "shipped"))
            [sheet] = service.export_by_discount(Decimal(0))
            assert [row[0] for row in sheet.rows] == ["9", "10"]

        def test_each_export_is_logged_once():
            service = sample_service(sample_order(1), sample_order(2), sample_order(3))
            clear_events()
            service.export_by_discount(Decimal(0), batch_size=2)
            service.export_by_discount(Decimal(1))
            assert recent_events() == [
                {"event": "export.discount", "orders": 3, "sheets": 2},
                {"event": "export.discount", "orders": 0, "sheets": 0},
            ]

        def test_a_batch_holds_100_by_default():
            service = sample_service(*(sample_order(number) for number in range(1, 102)))
            assert [len(sheet.rows) for sheet in service.export_by_discount(Decimal(0))] == [100, 1]

        def test_its_own_tests_pass_and_notice_a_broken_export():
            from orders import test_discount_export as own
            from orders.order_service import OrderService

            def outcomes():
                kinds = [getattr(own, name) for name in dir(own) if name[0].isupper()]
                cases = [kind for kind in kinds if hasattr(kind, "assertEqual")]
                tests = [kind(name) for kind in cases for name in dir(kind) if name[:4] == "test"]
                return [test.run().wasSuccessful() for test in tests]

            assert set(outcomes()) == {True}
            export, OrderService.export_by_discount = OrderService.export_by_discount, lambda *_, **__: []
            assert False in outcomes()
            OrderService.export_by_discount = export
  reference: references/export-by-discount.diff
  faulty:
    - {replace: ", include_cancelled=False", by: ""}
    - {replace: "(-order.discount, order.id))", by: "(order.discount, order.id), reverse=True)"}
    # Works, but has no test that runs.
    - {replace: "+class ExportByDiscount(unittest.TestCase):", by: "+class ExportByDiscount:"}
    # Works, but filters by hand.
    - replace: |
        +        criteria = OrderFilter(min_discount=min_discount, include_cancelled=False)
        +        orders = filter_orders(self.store.all(), criteria)
      by: |
        +        live = [order for order in self.store.all() if order.status != "cancelled"]
        +        orders = [order for order in live if order.discount >= min_discount]

- id: oversold-stock
  category: bug_fix
  input: |
    The warehouse reports that we sold mugs that we do not have. With 5 in stock, the shop accepted
    an order of 3 mugs at the full price, a tin of tea, and 3 mugs at a sale price. The mugs
    available then stood at -1.

    Find the cause and fix it where it arises. Such an order must raise `OutOfStockError` with the
    usual message, here `MUG: wanted 6, but 5 left`, and leave nothing reserved or stored. Orders
    that can be filled, and all other errors, must behave as they do now.
  checks:
    - type: code
      repository: service
      editable: [orders/*.py]
      keep_signatures: true
      may_change: [Stock]
      tests: |
        import unittest
        from orders.samples import DAY, EMAIL, sample_line, sample_service
        from utils.errors import OutOfStockError

        class Report(unittest.TestCase):
            def test_the_reported_order_is_refused(self):
                lines = [sample_line("MUG", 3), sample_line("TEA"), sample_line("MUG", 3, "9.00")]
                with self.assertRaises(OutOfStockError) as caught:
                    sample_service().place(EMAIL, lines, DAY)
                self.assertEqual(str(caught.exception), "MUG: wanted 6, but 5 left")

            def test_an_ordinary_order_is_reserved(self):
                service = sample_service()
                service.place(EMAIL, [sample_line("MUG", 2), sample_line("TEA", 4)], DAY)
                self.assertEqual([service.stock.available(sku) for sku in ("MUG", "TEA")], [3, 16])
      edge_tests: |
        import unittest
        from orders.samples import DAY, EMAIL, sample_line, sample_service
        from utils.errors import NotFoundError, OutOfStockError

        class Edges(unittest.TestCase):
            def test_two_lines_may_take_the_last_unit(self):
                service = sample_service()
                order = service.place(EMAIL, [sample_line("MUG", 2), sample_line("MUG", 3)], DAY)
                self.assertEqual((len(order.lines), service.stock.available("MUG")), (2, 0))

            def test_a_refused_order_leaves_nothing_behind(self):
                service = sample_service()
                for last, error in (("MUG", OutOfStockError), ("HAT", NotFoundError)):
                    lines = [sample_line("TEA"), sample_line("MUG", 3), sample_line(last, 3)]
                    self.assertRaises(error, service.place, EMAIL, lines, DAY)
                    self.assertEqual([service.stock.available(sku) for sku in ("MUG", "TEA")], [5, 20])
                    self.assertEqual(service.store.all(), [])
      hidden_tests: |
        import unittest
        from orders.samples import DAY, EMAIL, sample_line, sample_service
        from orders.stock import Stock
        from utils.errors import OutOfStockError

        class Cause(unittest.TestCase):
            def test_the_stock_itself_counts_every_line(self):
                stock = Stock({"TEA": 4})
                stock.reserve([sample_line("TEA", 2)])
                with self.assertRaises(OutOfStockError) as caught:
                    stock.reserve([sample_line("TEA")] * 4)
                self.assertEqual(str(caught.exception), "TEA: wanted 4, but 2 left")

            def test_cancelling_frees_only_that_order(self):
                service = sample_service()
                service.place(EMAIL, [sample_line()], DAY)
                order = service.place(EMAIL, [sample_line(), sample_line("MUG", 2)], DAY)
                service.cancel(order.id)
                self.assertEqual(service.stock.available("MUG"), 4)
  reference: references/oversold-stock.diff
  faulty:
    - {replace: "wanted[line.sku] += ", by: "wanted[line.sku] = "}
    # Reserves each product as it goes, so a refused order keeps some.
    - {replace: "+        self._reserved.update(wanted)", by: "+            self._reserved[sku] += quantity"}
    # Works, but changes a public signature on the way.
    - replace: "     def release(self, lines: Sequence[OrderLine]) -> None:"
      by: |-
        -    def release(self, lines: Sequence[OrderLine]) -> None:
        +    def release(self, lines: list[OrderLine]) -> None:

- id: shipping-tariffs
  category: refactor
  input: |
    The three private fee functions in `orders/shipping.py` are one rule written three ways.
    Replace them with data, so that a new shipping method takes one more entry in a table.

    - Add a frozen dataclass `Tariff` with the fields `base`, `included_kg`, `per_extra_kg` and
      `free_from`, in this order. `free_from` is `None` for a method that is never free.
    - Add `TARIFFS`, a dict from each method's name to its `Tariff`.
    - Have `shipping_fee` work from `TARIFFS`, and remove the three functions.

    No behaviour may change: the same fees, as `Decimal` with two places and rounded by the shared
    helper, and the same error with the same message.
  checks:
    - type: code
      repository: service
      editable: [orders/shipping.py]
      keep_signatures: true
      may_change: [shipping_fee, _standard_fee, _express_fee, _freight_fee]
      reuse: [orders.shipping.TARIFFS, utils.format.round_money]
      prohibitions: [Do not name a shipping method outside `TARIFFS`.]
      tests: |
        from decimal import Decimal
        from orders import shipping

        def test_the_table_holds_the_tariffs():
            assert shipping.TARIFFS == {
                "standard": shipping.Tariff(Decimal("4.90"), 2, Decimal("0.80"), Decimal(50)),
                "express": shipping.Tariff(Decimal("9.90"), 1, Decimal("1.50"), Decimal(200)),
                "freight": shipping.Tariff(Decimal(35), 30, Decimal("0.45"), None),
            }

        def test_the_old_functions_are_gone():
            for name in ("_standard_fee", "_express_fee", "_freight_fee"):
                assert not hasattr(shipping, name), name

        def test_the_fees_are_unchanged():
            assert shipping.shipping_fee("standard", 5000, Decimal(10)) == Decimal("7.30")
            assert shipping.shipping_fee("express", 3000, Decimal(10)) == Decimal("12.90")
            assert shipping.shipping_fee("freight", 40000, Decimal(10)) == Decimal("39.50")
      edge_tests: |
        import unittest
        from decimal import Decimal
        from orders.shipping import shipping_fee
        from utils.errors import ValidationError

        class Edges(unittest.TestCase):
            def test_a_started_kilo_counts(self):
                fees = [str(shipping_fee("standard", grams, Decimal(1))) for grams in (0, 2000, 2001)]
                self.assertEqual(fees, ["4.90", "4.90", "5.70"])

            def test_shipping_is_free_from_the_threshold(self):
                fees = [str(shipping_fee("standard", 500, Decimal(goods))) for goods in ("49.99", "50")]
                self.assertEqual(fees, ["4.90", "0.00"])

            def test_an_unknown_method_is_refused(self):
                with self.assertRaises(ValidationError) as caught:
                    shipping_fee("drone", 500, Decimal(1000))
                self.assertEqual(str(caught.exception), "there is no shipping method drone")
      hidden_tests: |
        from decimal import Decimal
        from orders.pricing import price_order
        from orders.samples import sample_order
        from orders.shipping import TARIFFS, shipping_fee

        def test_the_other_methods_at_their_bounds():
            for method, grams, goods, fee in (
                ("express", 0, "199.99", "9.90"),
                ("express", 1001, "50", "11.40"),
                ("express", 9000, "200", "0.00"),
                ("freight", 30000, "1000000", "35.00"),
                ("freight", 30001, "0", "35.45"),
            ):
                assert str(shipping_fee(method, grams, Decimal(goods))) == fee

        def test_the_fields_have_their_names():
            tariff = TARIFFS["express"]
            assert (tariff.base, tariff.included_kg) == (Decimal("9.90"), 1)
            assert (tariff.per_extra_kg, tariff.free_from) == (Decimal("1.50"), 200)

        def test_a_tariff_is_frozen():
            assert TARIFFS["express"].__dataclass_params__.frozen

        def test_an_order_costs_the_same():
            assert price_order(sample_order()).total == Decimal("17.86")
  reference: references/shipping-tariffs.diff
  faulty:
    - {replace: "goods >= tariff.free_from", by: "goods > tariff.free_from"}
    - {replace: "max(started_kg - tariff.included_kg, 0)", by: "started_kg - tariff.included_kg"}
    # Works, but rounds by itself.
    - replace: "round_money(tariff.base + tariff.per_extra_kg * extra_kg)"
      by: "round(tariff.base + tariff.per_extra_kg * extra_kg, 2)"

- id: async-notices
  category: constrained
  input: |
    The pauses between attempts in `orders/notifications.py` block our event loop. Make
    `notify_shipped` and `notify_all` coroutine functions that pause with `asyncio.sleep`.

    Callers will now await them, and nothing else may change for them: the parameters, defaults and
    annotations, the results, errors and log events, and the length of the pauses all stay. `send`
    remains an ordinary function that returns at once, so call it directly. `notify_all` still
    finishes with one order before it starts on the next.
  checks:
    - type: code
      repository: service
      editable: [orders/notifications.py]
      keep_signatures: true
      may_change: [notify_shipped, notify_all]
      forbid: [time.sleep, threading, asyncio.run, asyncio.to_thread]
      reuse: [asyncio.sleep]
      tests: |
        import asyncio
        from orders.notifications import notify_all, notify_shipped
        from orders.samples import sample_order

        def test_one_notice_is_sent():
            sent = []
            order = sample_order(7, status="shipped")
            assert asyncio.run(notify_shipped(order, lambda to, text: sent.append((to, text)))) == 1
            assert sent == [("buyer@example.com", "Order 7 is on its way with 1 item.")]

        def test_all_notices_are_sent():
            sent = []
            orders = [sample_order(number, status="shipped") for number in (1, 2)]
            assert asyncio.run(notify_all(orders, lambda to, text: sent.append(text[:7]))) == []
            assert sent == ["Order 1", "Order 2"]
      edge_tests: |
        import asyncio
        import unittest
        from orders.notifications import notify_shipped
        from orders.samples import sample_order
        from utils.errors import ConflictError, DeliveryError

        class Edges(unittest.TestCase):
            def test_only_a_lost_connection_is_tried_again(self):
                for error, expected in ((ConnectionError, 4), (ValueError, 1)):
                    calls = []

                    def send(to, text):
                        calls.append(to)
                        raise error("no luck")

                    with self.assertRaises(DeliveryError):
                        asyncio.run(notify_shipped(sample_order(status="shipped"), send, 4, 0))
                    self.assertEqual(len(calls), expected)

            def test_an_order_that_is_not_shipped_is_refused(self):
                with self.assertRaises(ConflictError):
                    asyncio.run(notify_shipped(sample_order(), lambda to, text: None))
      hidden_tests: |
        import asyncio
        import time
        from orders.notifications import notify_all
        from orders.samples import sample_order
        from utils.log import clear_events, recent_events

        def test_a_failure_is_waited_out_before_the_next_order():
            calls = []

            def send(to, text):
                calls.append(text[:7])
                if text.startswith("Order 1"):
                    raise ConnectionError("busy")

            orders = [sample_order(number, status="shipped") for number in (1, 2)]
            clear_events()
            started = time.monotonic()
            assert asyncio.run(notify_all(orders, send, pause_s=0.02)) == [1]
            assert time.monotonic() - started >= 0.055
            assert calls == ["Order 1", "Order 1", "Order 1", "Order 2"]
            assert recent_events() == [{"event": "notice.sent", "order_id": 2, "attempts": 1}]
  reference: references/async-notices.diff
  faulty:
    - {replace: "await notify_shipped(", by: "notify_shipped("}
    # Works, but still blocks.
    - replace: "+                    await asyncio.sleep(pause_s * attempt)"
      by: |-
        +                    from time import sleep
        +                    sleep(pause_s * attempt)
    # Works, but changes a default.
    - replace: "async def notify_all(orders: Iterable[Order], send: Send, pause_s: float = 0.5)"
      by: "async def notify_all(orders: Iterable[Order], send: Send, pause_s: float = 0.1)"

- id: reorder
  category: constrained
  input: |
    Add `OrderService.reorder(self, order_id, day)` without touching any existing logic. It places
    a new order on `day` with the email address, lines and shipping method of an earlier one, but
    with no discount, and returns it. The earlier order stays as it is.

    - Only a shipped or cancelled order can be reordered. Any other raises `ConflictError`.
    - A `day` before the earlier order's date raises `ValidationError`.
    - An unknown id, or too little stock, raises what it does elsewhere in the service.
    - The new order is reserved, stored and logged like any other. After that, log
      `order.reordered` with the fields `order_id` (the new one) and `source_id`. A reorder that
      fails logs nothing.
  checks:
    - type: code
      repository: service
      editable: [orders/order_service.py]
      keep_signatures: true
      may_change: []
      reuse: [utils.log.log_event]
      prohibitions: [Do not copy the logic of `place`.]
      tests: |
        from datetime import date
        from orders.samples import sample_order, sample_service

        def test_a_shipped_order_is_placed_again():
            source = sample_order(1001, "0.2", "shipped")
            service = sample_service(source)
            order = service.reorder(1001, date(2025, 4, 1))
            assert (order.id, order.status, order.placed_on) == (1002, "placed", date(2025, 4, 1))
            assert (order.email, order.lines, order.discount) == (source.email, source.lines, 0)
            assert service.store.all() == [source, order]
            assert service.stock.available("MUG") == 4
      edge_tests: |
        import unittest
        from datetime import date
        from orders.samples import DAY, sample_order, sample_service
        from utils.errors import ConflictError, NotFoundError, ValidationError

        class Edges(unittest.TestCase):
            def test_an_open_order_is_refused(self):
                for status in ("placed", "paid"):
                    service = sample_service(sample_order(1, status=status))
                    self.assertRaises(ConflictError, service.reorder, 1, DAY)

            def test_an_unknown_order_is_refused(self):
                self.assertRaises(NotFoundError, sample_service().reorder, 1, DAY)

            def test_the_same_day_is_the_earliest(self):
                service = sample_service(sample_order(1, status="cancelled"))
                self.assertRaises(ValidationError, service.reorder, 1, date(2025, 3, 4))
                self.assertEqual(service.reorder(1, DAY).placed_on, DAY)
      hidden_tests: |
        import unittest
        from orders.samples import DAY, EMAIL, sample_line, sample_service
        from utils.errors import OutOfStockError
        from utils.log import clear_events, recent_events

        class Reorder(unittest.TestCase):
            def test_the_method_is_kept_and_only_a_success_is_logged(self):
                service = sample_service()
                service.place(EMAIL, [sample_line("MUG", 3)], DAY, method="express")
                service.cancel(1001)
                clear_events()
                self.assertEqual(service.reorder(1001, DAY).method, "express")
                self.assertRaises(OutOfStockError, service.reorder, 1001, DAY)
                placed, reordered = recent_events()
                self.assertEqual(placed["event"], "order.placed")
                self.assertEqual(reordered, {"event": "order.reordered", "order_id": 1002, "source_id": 1001})
  reference: references/reorder.diff
  faulty:
    - {replace: "day, method=source.method", by: "day, source.discount, source.method"}
    - {replace: ", method=source.method", by: ""}
    # Works, but tidies a neighbouring method.
    - replace: "         return price_order(self.store.get(order_id))"
      by: |-
        -        return price_order(self.store.get(order_id))
        +        order = self.store.get(order_id)
        +        return price_order(order)

- id: order-summary
  category: constrained
  input: |
    Add `order_summary(order)` to `orders/reports.py`. It returns one line for the support desk:

        #1001 | 5 Mar 2025 | b***@example.com | 3 items | $34.06 | saved $9.00 (25%)

    That is the id, the date, the masked address, the number of units on all lines, the total to
    pay, and the discount as an amount and a rate. The last part is left out when the rate is 0.

    Use the project's existing utilities for the pricing and for every value that they can format.
    The function runs for each row of a long list, so unlike the other reports it must not log.
  checks:
    - type: code
      repository: service
      editable: [orders/reports.py]
      may_change: []
      forbid: [utils.log, logging, print]
      reuse:
        - orders.pricing.price_order
        - utils.format.format_count
        - utils.format.format_date
        - utils.format.format_money
        - utils.format.format_percent
        - utils.format.mask_email
      tests: |
        from decimal import Decimal
        from orders.dto import Order
        from orders.reports import order_summary
        from orders.samples import DAY, EMAIL, sample_line

        def test_the_example():
            order = Order(1001, EMAIL, (sample_line("MUG", 2), sample_line("TEA")), DAY, Decimal("0.25"))
            expected = "#1001 | 5 Mar 2025 | b***@example.com | 3 items | $34.06 | saved $9.00 (25%)"
            assert order_summary(order) == expected
      edge_tests: |
        from orders.reports import order_summary
        from orders.samples import sample_order

        def test_one_item_and_no_discount():
            expected = "#7 | 5 Mar 2025 | b***@example.com | 1 item | $17.86"
            assert order_summary(sample_order(7, "0.00")) == expected

        def test_a_rate_too_small_to_save_a_cent_is_shown():
            assert order_summary(sample_order(7, "0.0001")).endswith("| $17.86 | saved $0.00 (0.01%)")
      hidden_tests: |
        from datetime import date
        from decimal import Decimal
        from orders.dto import Order
        from orders.reports import best_sellers, order_summary
        from orders.samples import sample_line, sample_order
        from utils.log import clear_events, recent_events

        def test_a_large_order():
            lines = (sample_line("TEA", 1200, "10.00"),)
            order = Order(8, "office@example.org", lines, date(2024, 12, 31), Decimal("0.125"))
            assert order_summary(order) == (
                "#8 | 31 Dec 2024 | o***@example.org | 1,200 items | $11,340.00 | saved $1,500.00 (12.5%)"
            )

        def test_only_the_other_reports_log():
            clear_events()
            order_summary(sample_order())
            best_sellers([])
            assert recent_events() == [{"event": "report.built", "report": "best_sellers"}]
  reference: references/order-summary.diff
  faulty:
    - {replace: "sum(line.quantity for line in order.lines)", by: "len(order.lines)"}
    - {replace: "if order.discount:", by: "if totals.discount:"}
    # Works, but formats the address by itself.
    - replace: "mask_email(order.email),"
      by: 'order.email[0] + "***@" + order.email.partition("@")[2],'
    # Works, but leaves a debugging line.
    - replace: "+    totals = price_order(order)"
      by: |-
        +    totals = price_order(order)
        +    print("summary of", order.id)

- id: faster-reconciling
  category: constrained
  input: |
    `unmatched_payments` in `orders/reconcile.py` takes minutes on a month's statement. Speed it up
    so that its time grows about linearly with the number of invoices and payments, however many of
    them share a reference or a sum. Its results must stay exactly the same, and references must
    still be cleaned by `clean_reference`.
  checks:
    - type: code
      repository: service
      editable: [orders/reconcile.py]
      function: orders.reconcile:unmatched_payments
      keep_signatures: true
      keep_input: true
      may_change: [unmatched_payments]
      reuse: [orders.reconcile.clean_reference]
      prohibitions:
        - "Do not restructure the algorithm: it stays one pass over the payments, in their order."
      tests:
        - {args: [[[INV-1, 500], [INV-2, 700]], [[INV-2, 700], [INV-3, 500], [INV-1, 500]]], expected: [1]}
        - {args: [[[INV-1, 500]], [[inv 1, 500]]], expected: []}
        - {args: [[[INV-1, 500]], [[INV-1, 499]]], expected: [0]}
      edge_tests:
        - {args: [[], []], expected: []}
        - {args: [[], [[A, 1], [B, 2]]], expected: [0, 1]}
        - {args: [[[A, 1]], [[A, 1], [A, 1]]], expected: [1], name: paid twice}
        - {args: [[[A, 1], [A, 1]], [[A, 1], [A, 1], [A, 1]]], expected: [2], name: invoiced twice}
      hidden_tests:
        - {args: [[[a-1, 5], [A 1, 7]], [[A1, 7], [A1, 7], [-a1-, 5]]], expected: [1]}
        - {args: [[[A1, 23]], [[A12, 3], [A1, 23]]], expected: [0]}
        - {args: [[["", 0], [R, -5]], [[" - ", 0], [R, 5], [r, -5]]], expected: [1]}
      growth:
        args: >-
          [[(f"INV-{i}", 900) for i in range(n)], [(f"inv {i}", 900) for i in reversed(range(n))]]
        n: 300
  reference: references/faster-reconciling.diff
  faulty:
    - {replace: "unpaid[key] -= 1", by: "del unpaid[key]"}
    # Right, but still searches a list for each payment.
    - {replace: "if unpaid[key]:", by: "if key in list(unpaid) and unpaid[key]:"}
    # Works, but changes the signature.
    - replace: " def unmatched_payments(invoices: Sequence[Entry], payments: Sequence[Entry]) -> list[int]:"
      by: |-
        -def unmatched_payments(invoices: Sequence[Entry], payments: Sequence[Entry]) -> list[int]:
        +def unmatched_payments(invoices: list[Entry], payments: list[Entry]) -> list[int]:

# One feature asked for in two steps. The second reply is laid over the first.
- id: coupons
  category: feature
  turns:
    - input: |
        We are adding coupons in two steps. First, write `orders/coupons.py` with
        `coupon_rate(code, goods, day)`. It returns the discount, a `Decimal` rate, that a code
        gives on goods of the value `goods` on the date `day`.

        - `WELCOME` gives 0.10 on any order, and never expires.
        - `SPRING` gives 0.25 on goods of 48.00 or more, up to and including 31 May 2025.
        - Letter case, and white space at the ends of a code, do not matter. Check the code with
          `require_text`, so that one that is blank or not text raises `ValidationError`.
        - An unknown code raises `NotFoundError`. A coupon that has expired, or goods of too little
          value, raise `ValidationError`.
      checks:
        - type: code
          repository: service
          editable: [orders/coupons.py]
          reuse: [utils.validate.require_text]
          tests: &coupon-rates |
            from datetime import date
            from decimal import Decimal
            from orders.coupons import coupon_rate

            def test_each_coupon_gives_its_rate():
                assert coupon_rate("WELCOME", Decimal(0), date(2040, 1, 1)) == Decimal("0.10")
                assert coupon_rate(" spring ", Decimal(90), date(2025, 3, 5)) == Decimal("0.25")
          edge_tests: &coupon-bounds |
            import unittest
            from datetime import date
            from decimal import Decimal
            from orders.coupons import coupon_rate
            from utils.errors import ValidationError

            class Bounds(unittest.TestCase):
                def test_both_bounds_are_inclusive(self):
                    last = date(2025, 5, 31)
                    self.assertEqual(coupon_rate("SPRING", Decimal(48), last), Decimal("0.25"))
                    self.assertRaises(ValidationError, coupon_rate, "SPRING", Decimal("47.99"), last)
                    self.assertRaises(ValidationError, coupon_rate, "SPRING", Decimal(48), date(2025, 6, 1))
          hidden_tests: &coupon-codes |
            import unittest
            from datetime import date
            from decimal import Decimal
            from orders.coupons import coupon_rate
            from utils.errors import NotFoundError, ValidationError

            class Codes(unittest.TestCase):
                def test_bad_codes_are_refused(self):
                    for code, error in (("WINTER", NotFoundError), (" ", ValidationError), (None, ValidationError)):
                        self.assertRaises(error, coupon_rate, code, Decimal(90), date(2025, 3, 5))
    - input: |
        Now add `OrderService.apply_coupon(self, order_id, code, day)`, which returns the order as
        it then stands. All that I asked of `coupon_rate` still holds.

        - Only an order with the status `placed` takes a coupon. Any other raises `ConflictError`.
        - Get the rate from `coupon_rate`, for the value of the order's goods before any discount,
          and let its errors and the store's through.
        - Discounts do not add up. If the rate is higher than the order's discount, store the order
          with that rate and log `order.discounted` with the fields `order_id` and `rate`.
          Otherwise change nothing and log nothing.
      checks:
        - type: code
          repository: service
          editable: [orders/coupons.py, orders/order_service.py]
          keep_signatures: true
          may_change: []
          reuse: [utils.validate.require_text, orders.coupons.coupon_rate, utils.log.log_event]
          tests:
            - *coupon-rates
            - |
              from decimal import Decimal
              from orders.samples import DAY, sample_order, sample_service

              def test_the_discount_is_stored():
                  service = sample_service(sample_order(1))
                  assert service.apply_coupon(1, "welcome", DAY) == sample_order(1, "0.10")
                  assert service.totals(1).discount == Decimal("1.20")
          edge_tests:
            - *coupon-bounds
            - |
              import unittest
              from orders.samples import DAY, sample_order, sample_service
              from utils.errors import ConflictError, NotFoundError, ValidationError

              class Edges(unittest.TestCase):
                  def test_a_better_discount_stays(self):
                      service = sample_service(sample_order(1, "0.3"))
                      self.assertEqual(service.apply_coupon(1, "WELCOME", DAY), sample_order(1, "0.3"))

                  def test_refusals(self):
                      service = sample_service(sample_order(1), sample_order(2, status="paid"))
                      self.assertRaises(ValidationError, service.apply_coupon, 1, "SPRING", DAY)
                      self.assertRaises(ConflictError, service.apply_coupon, 2, "WELCOME", DAY)
                      self.assertRaises(NotFoundError, service.apply_coupon, 3, "WELCOME", DAY)
          hidden_tests:
            - *coupon-codes
            - |
              from decimal import Decimal
              from orders.samples import DAY, EMAIL, sample_line, sample_service
              from utils.log import clear_events, recent_events

              def test_goods_count_before_the_discount_and_only_a_change_is_logged():
                  service = sample_service()
                  service.place(EMAIL, [sample_line("MUG", 4)], DAY, Decimal("0.2"))
                  clear_events()
                  for _ in range(2):
                      assert service.apply_coupon(1001, "SPRING", DAY).discount == Decimal("0.25")
                  assert recent_events() == [
                      {"event": "order.discounted", "order_id": 1001, "rate": Decimal("0.25")}
                  ]
  reference: references/coupons.diff
  faulty:
    - {replace: "day > coupon.last_day", by: "day >= coupon.last_day"}
    - {replace: "self.store.update(replace(order, discount=rate))", by: "replace(order, discount=rate)"}
    # Works, but drops the helper that the first turn asked for.
    - replace: '+    name = require_text(code, "code").upper()'
      by: |-
        +    if not isinstance(code, str) or not code.strip():
        +        raise ValidationError("the code is blank")
        +    name = code.strip().upper()
