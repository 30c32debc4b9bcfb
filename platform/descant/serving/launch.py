"""Starting the service on the embedded cluster, or on the one at RAY_ADDRESS."""

import logging
import os
import socket
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from descant.runtime.cluster import connected, environment
from descant.runtime.errors import DescantError, require_extra
from descant.serving.sets import Pin
from descant.serving.settings import KEYS, Settings, key_digests

_QUIET = {
    "RAY_SERVE_LOG_TO_STDERR": "0",
    "PYTHONWARNINGS": "ignore::DeprecationWarning",
}


def require_serving() -> None:
    require_extra("platform", "fastapi", "httpx", "python_multipart", "ray", "uvicorn")


@contextmanager
def serving(host: str, port: int, args: Mapping[str, Any]) -> Iterator[str]:
    """Yields the URL, once the service has made a song. `args` are fields of `Settings`."""
    require_serving()
    from descant.serving.guard import is_loopback

    if not is_loopback(host) and not key_digests():
        raise DescantError(f"Listening on {host} needs API keys. Set {KEYS}, or leave out --host.")
    key_digests()
    if not (settings := Settings.read(args)).models.startswith("models:/"):
        Pin.of(settings.models)  # a bad set is refused before Ray starts
    if is_local := os.environ.get("RAY_ADDRESS", "") in ("", "local"):
        _check_port(host, port)
    outlives = not is_local or ("ray" in sys.modules and sys.modules["ray"].is_initialized())
    with environment({name: os.environ.get(name, value) for name, value in _QUIET.items()}), connected():
        from ray import serve

        from descant.serving.application import NAME, build

        application, alone = build(args), not serve.status().applications
        logging.getLogger("ray.serve").setLevel(logging.WARNING)
        serve.start(http_options={"host": host, "port": port}, logging_config={"log_level": "WARNING"})
        try:
            try:
                serve.run(application, name=NAME)
            except RuntimeError as error:
                raise DescantError(f"The service did not start: {str(error).strip().splitlines()[-1]}") from None
            yield f"http://{f'[{host}]' if ':' in host else host}:{port}"
        finally:
            serve.shutdown() if alone and outlives else serve.delete(NAME)


def _check_port(host: str, port: int) -> None:
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        raise DescantError(f"Nothing can listen on {host}:{port} ({error.strerror}). Choose another --port.") from None
