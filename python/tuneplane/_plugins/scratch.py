from __future__ import annotations

import os
import shutil
import sys


class Scratch:
    """A worker's working directory and TMPDIR: links to the environment's files, and nothing of earlier episodes."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._environment_dir = os.getcwd()
        self._linked = {name for name in os.listdir() if name not in ("node_modules", ".tuneplane")}

    def enter(self) -> None:
        """Makes it the working directory, as good as new."""
        if not os.path.isdir(self._folder) or set(os.listdir(self._folder)) != self._linked:
            shutil.rmtree(self._folder, ignore_errors=True)
            os.mkdir(self._folder)
            for name in self._linked:
                os.symlink(os.path.join(self._environment_dir, name), os.path.join(self._folder, name))
        os.chdir(self._folder)
        os.environ["TMPDIR"] = self._folder
        if "tempfile" in sys.modules:
            sys.modules["tempfile"].tempdir = self._folder  # type: ignore[attr-defined]
