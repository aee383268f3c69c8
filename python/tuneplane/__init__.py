"""What Python code imports, in a Trainplane job or plugin and outside. It needs only the standard library."""

from tuneplane._signals import Done, Fault

__all__ = ["Client", "Done", "Fault"]

# Every plugin's worker imports this module, so it loads neither the client nor ``typing``.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from tuneplane.client import Client
else:

    def __getattr__(name: str) -> object:
        if name != "Client":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from tuneplane.client import Client

        return Client
