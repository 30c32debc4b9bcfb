"""The `descant` command."""

import atexit
import gc
import sys
from collections.abc import Callable

import typer

from descant.cli import (
    ablate,
    accompany,
    bench,
    corpus,
    doctor,
    evaluate,
    lyrics,
    models,
    promote,
    score,
    serve,
    sing,
    train,
)
from descant.runtime.errors import DescantError

app = typer.Typer(
    help="Sing a score over an accompaniment, and train the models that do it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
_COMMANDS: tuple[Callable[..., None], ...] = (
    *(sing.sing, accompany.accompany, lyrics.lyrics, score.score, train.train, evaluate.evaluate, models.models),
    *(promote.promote, promote.rollback, ablate.ablate, doctor.doctor, serve.serve),
)
for command in _COMMANDS:
    app.command()(command)
app.add_typer(corpus.app, name="corpus")
app.add_typer(bench.app, name="bench")


def main() -> None:
    gc.set_threshold(50_000)  # at the usual 700, the collector runs hundreds of times while torch is imported
    atexit.register(gc.freeze)  # and goes over all of it again at exit
    run(app)


def job(*command: str) -> None:
    """A command, with a job's own arguments after these, which they may override."""
    run(lambda: app([*command, *sys.argv[1:]], prog_name="descant"))


def run(program: Callable[[], object]) -> None:
    """Show a problem that the user can mend as one message, with no traceback."""
    try:
        program()
    except DescantError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(f"Error: {error.filename}: {error.strerror}." if error.filename else f"Error: {error}")
    except Exception as error:
        if not type(error).__module__.startswith("botocore"):
            raise
        sys.exit(f"Error: S3 failed ({error}). The same command goes on once it is back.")
