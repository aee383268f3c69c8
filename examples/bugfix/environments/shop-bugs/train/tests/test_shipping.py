import unittest

from store.prices import shipping


class TestShipping(unittest.TestCase):
    def test_shipping(self) -> None:
        self.assertEqual([shipping(subtotal) for subtotal in (4999, 5000, 5001)], [499, 0, 0])
