class Stock:
    """How many of each item are on the shelf."""

    def __init__(self) -> None:
        self._counts: dict[str, int] = {}

    def receive(self, item: str, count: int) -> None:
        self._counts[item] = count

    def count(self, item: str) -> int:
        return self._counts.get(item, 0)
