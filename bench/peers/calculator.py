class Calculator:
    def add(self, a: int, b: int) -> int:
        """Adds two whole numbers."""
        return a + b
