"""This becomes `sitecustomize`. Any Python may load it, so its syntax is that of the oldest."""

import os
import sys

_HERE = os.path.dirname(os.path.abspath(__file__))
_GIVEN = [os.path.abspath(folder) for folder in os.environ.get("PYTHONPATH", "").split(":")]
_INSTALLED = [folder for folder in sys.path if folder not in _GIVEN]
# The command's own PYTHONPATH was set aside, since Python imports from it before it gets here.
_DEFERRED = [os.path.abspath(folder) for folder in os.environ.pop("TUNEPLANE_PYTHONPATH", "").split(":") if folder]
_WANTED = [folder for folder in _DEFERRED + _GIVEN if folder != _HERE]

if sys.version_info[:2] >= (3, 8):  # noqa: UP036
    __import__("_test_guard.install", fromlist=["install"]).install(_HERE, _INSTALLED)
sys.path[:] = _WANTED + _INSTALLED
os.environ["PYTHONPATH"] = ":".join([_HERE] + _WANTED)  # noqa: RUF005

# The image may have a `sitecustomize` of its own, which this one has hidden.
_own = sys.modules.pop("sitecustomize")
try:
    __import__("sitecustomize")
except ImportError:
    sys.modules["sitecustomize"] = _own
