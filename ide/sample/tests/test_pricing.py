import unittest
from decimal import Decimal

from bookshop.pricing import line_total, shipping, split_evenly


class PricingTest(unittest.TestCase):
    def test_the_discount_starts_at_three_copies(self):
        self.assertEqual(line_total(Decimal("10.00"), 2), Decimal("20.00"))
        self.assertEqual(line_total(Decimal("10.00"), 3), Decimal("28.50"))

    def test_a_line_needs_a_copy(self):
        with self.assertRaises(ValueError):
            line_total(Decimal("10.00"), 0)

    def test_shipping_is_capped_and_then_free(self):
        self.assertEqual(shipping(Decimal("49.99"), 20), Decimal("8.00"))
        self.assertEqual(shipping(Decimal("50.00"), 20), Decimal("0.00"))

    def test_a_split_loses_no_cent(self):
        self.assertEqual(split_evenly(Decimal("10.00"), 3), [Decimal("3.34"), Decimal("3.33"), Decimal("3.33")])
