"""A real `fourfold play --web` on a free port."""

import re
import signal
import subprocess
import sys
from contextlib import contextmanager


@contextmanager
def serving(*arguments, cwd=None):
    """Yields the port. At the end, Ctrl-C must stop the server, and it must have had no error."""
    command = [sys.executable, "-m", "fourfold.cli", "play", "--web", "--port", "0", *arguments]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, cwd=cwd, stdout=pipe, stderr=pipe, text=True) as server:
        try:
            found = re.search(r"http://127\.0\.0\.1:(\d+)/", server.stdout.readline())
            assert found, server.stderr.read()
            yield int(found[1])
            server.send_signal(signal.SIGINT)
            assert "Traceback" not in server.communicate(timeout=30)[1]
        finally:
            server.kill()
