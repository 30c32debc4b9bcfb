"""descant serve"""

import signal
import threading
from contextlib import suppress
from typing import Annotated

import typer

from descant.cli.options import REFS
from descant.runtime.errors import DescantError


def serve(
    settings: Annotated[list[str] | None, typer.Argument(help="Settings, such as keep_hours=24 or queue=500.")] = None,
    port: Annotated[int, typer.Option(min=1, max=65535)] = 8000,
    host: Annotated[str, typer.Option(help="Any address but loopback needs DESCANT_API_KEYS.")] = "127.0.0.1",
    models: Annotated[str | None, typer.Option(help=f"The model set: {REFS}. The starter if not given.")] = None,
    songs: Annotated[str | None, typer.Option(help="A folder or s3:// URL to keep songs in.")] = None,
) -> None:
    """Run the HTTP API and the studio page, until Ctrl-C."""
    from descant.serving.launch import serving

    if wrong := [each for each in settings or () if "=" not in each]:
        raise DescantError(f"'{wrong[0]}' is not a setting. Write it as key=value.")
    args = dict(each.split("=", 1) for each in settings or ())
    args |= {name: value for name, value in (("models", models), ("songs", songs)) if value}
    with suppress(KeyboardInterrupt), serving(host, port, args) as url:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        typer.echo(f"The studio is at {url}/, and the API's docs at {url}/docs. Ctrl-C stops it.")
        threading.Event().wait()
