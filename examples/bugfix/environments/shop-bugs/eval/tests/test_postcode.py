import unittest

from delivery.labels import postcode


class TestPostcode(unittest.TestCase):
    def test_postcode(self) -> None:
        self.assertEqual([postcode(" ab1  2cd "), postcode("10115")], ["AB12CD", "10115"])
