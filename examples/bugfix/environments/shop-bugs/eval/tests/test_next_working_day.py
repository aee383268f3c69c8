import unittest
from datetime import date

from delivery.dates import next_working_day


class TestNextWorkingDay(unittest.TestCase):
    def test_next_working_day(self) -> None:
        days = [next_working_day(date(2024, 3, day)).day for day in (7, 8, 9, 10)]
        self.assertEqual(days, [8, 11, 11, 11])
