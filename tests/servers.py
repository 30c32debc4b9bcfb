"""Real servers on loopback, for fixtures."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

PROGRAMS = Path(sys.executable).parent
PATH = {"PATH": f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}"}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.05)
    return found


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def kill_tree(process):
    """As a power cut would."""
    with suppress(psutil.NoSuchProcess):
        for each in [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                each.kill()
    process.wait()


@contextmanager
def running(command, port=None, variables=(), **options):
    environment = os.environ | PATH | dict(variables)
    process = subprocess.Popen(list(map(str, command)), env=environment, **options)
    try:
        wait_for(lambda: port is None or listening(port) or process.poll() is not None)
        assert process.poll() is None
        yield process
    finally:
        kill_tree(process)


@contextmanager
def postgres():
    """Yields a database's URI. PostgreSQL refuses to run as root."""
    initdb = Path(shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb")))
    user, port = "postgres" if os.geteuid() == 0 else None, free_port()
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        options = {"user": user, "cwd": folder, "stdout": subprocess.DEVNULL}
        subprocess.run([initdb, "-D", folder, "-U", "mlflow", "-A", "trust", "--no-sync"], check=True, **options)
        command = [initdb.with_name("postgres"), "-D", folder, "-h", "127.0.0.1", "-p", port, "-k", "", "-F"]
        with running(command, port, **options) as server:
            yield f"postgresql+psycopg2://mlflow@127.0.0.1:{port}/postgres"
            server.send_signal(signal.SIGINT)
            server.wait()
