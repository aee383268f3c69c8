"""What Python code in a Trainplane job or plugin imports. It needs only the standard library."""

from tuneplane._signals import Done, Fault

__all__ = ["Done", "Fault"]
