from __future__ import annotations

import os
import shutil
import sys


class Scratch:
    """A worker's working directory and TMPDIR: links to the environment's files, and nothing of earlier episodes."""

    def __init__(self, folder: str, environment_dir: str = ".") -> None:
        self.folder = folder
        self.link_to(environment_dir)

    def link_to(self, environment_dir: str) -> None:
        self._environment_dir = os.path.abspath(environment_dir)
        self._linked = set(os.listdir(environment_dir)) - {"node_modules", ".tuneplane"}

    def enter(self) -> None:
        """Makes it the working directory, as good as new."""
        is_there = os.access(f"{self.folder}/", os.F_OK)
        if not is_there or set(os.listdir(self.folder)) != self._linked:
            if is_there:
                shutil.rmtree(self.folder, ignore_errors=True)
            os.mkdir(self.folder)
            for name in self._linked:
                os.symlink(f"{self._environment_dir}/{name}", f"{self.folder}/{name}")
        move_to(self.folder, self.folder)


def move_to(working_dir: str, temporary_dir: str) -> None:
    os.chdir(working_dir)
    os.environ["TMPDIR"] = temporary_dir
    if "tempfile" in sys.modules:
        sys.modules["tempfile"].tempdir = temporary_dir  # type: ignore[attr-defined]
