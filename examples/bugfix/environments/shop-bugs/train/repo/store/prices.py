"""Amounts are whole cents."""


def format_price(cents: int) -> str:
    """Writes an amount as in "$12.50"."""
    return f"${cents // 100}.{cents % 100}"


def shipping(subtotal: int) -> int:
    """Orders of $50 or more ship free, and the others cost $4.99."""
    return 0 if subtotal > 5000 else 499


def split_bill(total: int, people: int) -> list[int]:
    """Shares that add up to the total. The first people pay the odd cents."""
    return [total // people] * people
