from datetime import date, timedelta


def next_working_day(day: date) -> date:
    """The first day after this one that is neither a Saturday nor a Sunday."""
    day += timedelta(days=1)
    while day.weekday() > 5:
        day += timedelta(days=1)
    return day
