"""The `descant` command."""

import sys
from collections.abc import Callable

import typer

from descant.cli import accompany, corpus, evaluate, models, promote, score, sing, train
from descant.runtime.errors import DescantError

app = typer.Typer(
    help="Sing a score over an accompaniment, and train the models that do it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
_COMMANDS: tuple[Callable[..., None], ...] = (
    *(sing.sing, accompany.accompany, score.score, train.train, evaluate.evaluate, models.models),
    *(promote.promote, promote.rollback),
)
for command in _COMMANDS:
    app.command()(command)
app.add_typer(corpus.app, name="corpus")


def main() -> None:
    run(app)


def training_job(component: str) -> None:
    """`descant train` with a job's arguments, on one Ray worker unless they ask for more."""
    run(lambda: app(["train", component, "--workers", "1", *sys.argv[1:]], prog_name="descant"))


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
