import unittest

from store.stock import Stock


class TestStock(unittest.TestCase):
    def test_receive(self) -> None:
        stock = Stock()
        stock.receive("tea", 4)
        stock.receive("tea", 3)
        self.assertEqual((stock.count("tea"), stock.count("jam")), (7, 0))
