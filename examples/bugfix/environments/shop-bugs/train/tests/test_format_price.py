import unittest

from store.prices import format_price


class TestFormatPrice(unittest.TestCase):
    def test_format_price(self) -> None:
        self.assertEqual([format_price(cents) for cents in (305, 1250, 0)], ["$3.05", "$12.50", "$0.00"])
