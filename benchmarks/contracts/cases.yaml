- id: quantity
  category: contracts
  input: |
    Repair `parse_quantity(text)` so that it keeps this contract.

    - `text` must be a `str`. Anything else, a bool or bytes included, raises `TypeError`.
    - White space at both ends is ignored. All the rest must be: an optional `+` or `-`; ASCII
      digits; optionally a point with ASCII digits on both sides; optional white space; and the
      unit `g`, `kg` or `个`, in exactly this letter case.
    - It returns the tuple `(Decimal, unit)`. The number is exact and keeps the decimal places that
      were written, so `"1.250 kg"` gives `(Decimal("1.250"), "kg")`. Units are not converted.
    - Any other text raises `ValueError`: exponents, NaN, thousands commas, trailing words and so on.
  checks:
    - type: code
      file: quantity.py
      function: parse_quantity
      starter: |
        import re


        def parse_quantity(text):
            found = re.search(r"([-+]?\d+\.?\d*)\s*(kg|g|个)", str(text))
            if not found:
                raise ValueError("no quantity")
            return float(found.group(1)), found.group(2)
      tests: |
        from decimal import Decimal

        def spelled(text):
            result = parse_quantity(text)
            assert type(result) is tuple and type(result[0]) is Decimal
            return str(result[0]), result[1]

        def test_the_written_decimal_places_are_kept():
            assert spelled("1.250 kg") == ("1.250", "kg")
            assert spelled("7 g") == ("7", "g")

        def test_signs_and_spaces():
            assert spelled("-2 g") == ("-2", "g")
            assert spelled("+3个") == ("3", "个")
            assert spelled(" 5kg ") == ("5", "kg")
      edge_tests:
        - {args: [2 kg approx], raises: ValueError}
        - {args: [1e3 g], raises: ValueError}
        - {args: [NaN kg], raises: ValueError}
        - {args: ["1,000 g"], raises: ValueError}
        - {args: [""], raises: ValueError}
        - {args: [5], raises: TypeError}
      hidden_tests: |
        import unittest
        from decimal import Decimal

        class Contract(unittest.TestCase):
            def test_a_long_number_is_exact(self):
                amount, unit = parse_quantity("12345678901234567890.001kg")
                self.assertIs(type(amount), Decimal)
                self.assertEqual((str(amount), unit), ("12345678901234567890.001", "kg"))

            def test_a_point_needs_digits_on_both_sides(self):
                for text in (".5 kg", "5. kg"):
                    self.assertRaises(ValueError, parse_quantity, text)

            def test_digits_are_ascii(self):
                self.assertRaises(ValueError, parse_quantity, "１２ kg")

            def test_other_units_are_refused(self):
                for text in ("2 KG", "2 lb", "2"):
                    self.assertRaises(ValueError, parse_quantity, text)

            def test_other_types_are_refused(self):
                for value in (True, None, b"2 kg"):
                    self.assertRaises(TypeError, parse_quantity, value)
  reference: |
    import re
    from decimal import Decimal

    QUANTITY = re.compile(r"([-+]?[0-9]+(?:\.[0-9]+)?)\s*(kg|g|个)")


    def parse_quantity(text):
        """The exact amount and the unit."""
        if not isinstance(text, str):
            raise TypeError("text must be a str")
        found = QUANTITY.fullmatch(text.strip())
        if not found:
            raise ValueError(f"not a quantity: {text!r}")
        return Decimal(found[1]), found[2]
  faulty:
    - {replace: "Decimal(found[1])", by: "float(found[1])"}
    - {replace: "Decimal(found[1])", by: "Decimal(found[1]).normalize()"}
    - {replace: fullmatch, by: match}
    - {replace: "?[0-9]+(", by: '?\d+('}
    - {replace: 'raise TypeError("text must be a str")', by: "text = str(text)"}

- id: retry
  category: contracts
  input: |
    Repair `retry_delays(count, base_ms, cap_ms)` so that it keeps this contract.

    - It returns a list of `count` ints. Item `i`, counted from 0, is `min(base_ms * 2**i, cap_ms)`,
      so `(4, 100, 250)` gives `[100, 200, 250, 250]`. It only computes: it never sleeps.
    - Each argument must be an `int`. Anything else, a bool or a float included, raises `TypeError`.
    - `count` must be from 0 to 10, `base_ms` at least 1, and `cap_ms` at least `base_ms`.
      Otherwise it raises `ValueError`.
  checks:
    - type: code
      file: retry.py
      function: retry_delays
      forbid: [time.sleep]
      compare: {strict_types: true}
      starter: |
        def retry_delays(count, base_ms, cap_ms):
            delays = []
            for _ in range(int(count)):
                base_ms *= 2
                delays.append(min(base_ms, cap_ms))
            return delays
      tests:
        - {args: [4, 100, 250], expected: [100, 200, 250, 250]}
        - {args: [1, 30, 1000], expected: [30]}
      edge_tests:
        - {args: [0, 100, 250], expected: []}
        - {args: [3, 50, 50], expected: [50, 50, 50]}
        - {args: [11, 1, 5], raises: ValueError}
        - {args: [2.0, 100, 250], raises: TypeError}
      hidden_tests:
        - {args: [10, 1, 600], expected: [1, 2, 4, 8, 16, 32, 64, 128, 256, 512]}
        - {args: [true, 100, 250], raises: TypeError}
        - {args: [2, true, 250], raises: TypeError}
        - {args: [2, 100, "250"], raises: TypeError}
        - {args: [-1, 100, 250], raises: ValueError}
        - {args: [2, 0, 250], raises: ValueError}
        - {args: [0, 100, 99], raises: ValueError}
        - {args: [2, 1, 1], expected: [1, 1]}
  reference: |
    MAX_RETRIES = 10


    def retry_delays(count, base_ms, cap_ms):
        """Delays that double up to the cap."""
        if any(type(value) is not int for value in (count, base_ms, cap_ms)):
            raise TypeError("every argument must be an int")
        if not (0 <= count <= MAX_RETRIES and 1 <= base_ms <= cap_ms):
            raise ValueError("an argument is out of range")
        return [min(base_ms * 2**i, cap_ms) for i in range(count)]
  faulty:
    - {replace: "2**i", by: "2 ** (i + 1)"}
    - {replace: "type(value) is not int", by: "not isinstance(value, int)"}
    - {replace: "base_ms <= cap_ms", by: base_ms}
    - {replace: "2**i", by: "2.0**i"}
