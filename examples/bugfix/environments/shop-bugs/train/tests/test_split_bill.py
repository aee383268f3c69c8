import unittest

from store.prices import split_bill


class TestSplitBill(unittest.TestCase):
    def test_split_bill(self) -> None:
        self.assertEqual(split_bill(1001, 3), [334, 334, 333])
        self.assertEqual(split_bill(900, 2), [450, 450])
