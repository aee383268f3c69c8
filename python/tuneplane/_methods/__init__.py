"""The programs that recipes run."""
