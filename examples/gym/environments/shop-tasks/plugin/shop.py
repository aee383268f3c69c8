from typing import Any


class Shop:
    def __init__(self, task: dict[str, Any]) -> None:
        self._prices: dict[str, int] = task["prices"]

    def price(self, item: str) -> int:
        """Gives the price of one item, in cents.

        Args:
            item: Its name, in the singular.
        """
        if item not in self._prices:
            raise ValueError(f"The shop sells only these: {', '.join(self._prices)}.")
        return self._prices[item]
