import unittest

from delivery.labels import parcels_needed


class TestParcelsNeeded(unittest.TestCase):
    def test_parcels_needed(self) -> None:
        self.assertEqual([parcels_needed(items, 6) for items in (0, 1, 6, 7)], [0, 1, 1, 2])
