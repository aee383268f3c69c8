from tuneplane._signals import outage, take_outage


def test_the_first_outage_is_kept_until_it_is_taken() -> None:
    outage("judge", "x" * 5000)
    assert str(outage("sandbox", "it is full")) == "The sandbox failed: it is full"
    assert take_outage() == {"source": "judge", "detail": "x" * 4000}
    assert take_outage() is None
