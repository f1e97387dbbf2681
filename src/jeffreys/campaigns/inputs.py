"""The files that a simulator function reads, so that a store can tell when one has changed."""

import os
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from jeffreys.storage.fingerprint import file_digest
from jeffreys.storage.watching import files_read

_PASSED_OVER = (".py", ".pyc")  # code, which the fingerprint covers

Digests = dict[str, str | None]
"""By path from the store's folder. None marks a scratch file, which the runs themselves change."""


@contextmanager
def noting_inputs() -> Iterator[dict[str, bool]]:
    """After the block, the dict holds each file that this thread read, and whether it is older."""
    thread, began, found = threading.get_ident(), time.time(), dict[str, bool]()
    with files_read(lambda: threading.get_ident() == thread) as opened:
        yield found
    files = (path for path in opened if os.path.isfile(path) and not path.endswith(_PASSED_OVER))
    found |= {path: os.path.getmtime(path) < began for path in files}


class InputFiles:
    """Follows, for the length of one command, the files that its runs report."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder.resolve()
        self._times: dict[str, int] = {}

    def news(self, paths: Mapping[str, bool], known: Digests) -> Digests:
        """What to add to the `known` digests after a run that read these files."""
        news: Digests = {}
        for path in filter(os.path.isfile, paths):  # a worker may have files that we do not
            name, modified = os.path.relpath(path, self._folder), os.stat(path).st_mtime_ns
            if self._times.setdefault(name, modified) != modified:
                news[name] = None
            elif paths[path] and name not in known:
                news[name] = file_digest(path)
        return {name: digest for name, digest in news.items() if known.get(name, "") != digest}

    def changed(self, known: Mapping[str, str | None]) -> Digests:
        """The present digests of the files that differ. One that has gone is not judged."""
        paths = {name: os.path.normpath(self._folder / name) for name in known if known[name]}
        now = {name: file_digest(path) for name, path in paths.items() if os.path.isfile(path)}
        return {name: digest for name, digest in now.items() if digest != known[name]}
