"""A real `fourfold play --web` on a free port."""

import re
from contextlib import contextmanager
from subprocess import PIPE

from ...helpers import running, stop


@contextmanager
def serving(*arguments, cwd=None):
    """Yields the port. At the end, Ctrl-C must stop the server, and it must have had no error."""
    with running("play", "--web", "--port", "0", *arguments, cwd=cwd, stdout=PIPE) as server:
        found = re.search(r"http://127\.0\.0\.1:(\d+)/", server.stdout.readline())
        assert found, server.stderr.read()
        yield int(found[1])
        stop(server, "SIGINT")
        assert "Traceback" not in server.communicate(timeout=30)[1]
