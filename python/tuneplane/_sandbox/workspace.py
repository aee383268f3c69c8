"""The files that go into a run and come out of it. The caller has checked that no path leaves the directory."""

from __future__ import annotations

import binascii
import contextlib
import os
from collections.abc import Iterator

from . import kernel

DIRECTORY = "/tmp/run"
_WRITABLE = (b"/tmp", b"/dev/shm")


@contextlib.contextmanager
def fresh(disk_bytes: int, max_files: int) -> Iterator[None]:
    """Puts an empty disk at every place that code can write to."""
    for place in _WRITABLE:
        kernel.mount(b"tmpfs", place, b"size=%d,nr_inodes=%d" % (disk_bytes, max_files))
    os.mkdir(DIRECTORY)
    yield
    for place in _WRITABLE:
        kernel.unmount(place)


def write_files(files: dict[str, str]) -> None:
    for path, content in files.items():
        location = f"{DIRECTORY}/{path}"
        os.makedirs(os.path.dirname(location), exist_ok=True)
        fd = os.open(location, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o755)
        write_all(fd, binascii.a2b_base64(content))
        os.close(fd)


def open_input(text: str) -> int:
    """A file with no name. Unlike a pipe it needs no feeding, and has the size that fast readers ask it for."""
    if not text:
        return os.open("/dev/null", os.O_RDONLY)
    fd = os.open("/dev/shm", os.O_RDWR | os.O_TMPFILE, 0o600)
    write_all(fd, text.encode(errors="replace"))
    os.lseek(fd, 0, os.SEEK_SET)
    return fd


def fetch_files(paths: list[str], max_bytes: int) -> tuple[dict[str, str], list[str]]:
    """The plain files among `paths`, and the names of those left out for size. No code may be running any more."""
    files, too_large = {}, []
    for path in paths:
        location = os.path.normpath(f"{DIRECTORY}/{path}")
        if not os.path.isfile(location) or _passes_a_link(location):
            continue
        size = os.path.getsize(location)
        if size > max_bytes:
            too_large.append(path)
            continue
        max_bytes -= size
        with open(location, "rb") as file:
            files[path] = binascii.b2a_base64(file.read(), newline=False).decode()
    return files, too_large


def write_all(fd: int, content: bytes) -> None:
    rest = memoryview(content)
    while rest:
        rest = rest[os.write(fd, rest) :]


def _passes_a_link(location: str) -> bool:
    while location != "/" and not os.path.islink(location):
        location = os.path.dirname(location)
    return location != "/"
