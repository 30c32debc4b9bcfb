"""descant corpus"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from descant.runtime.errors import require_extra

if TYPE_CHECKING:
    from descant.data.manifest import Corpus

app = typer.Typer(help="Make corpora to train on.", no_args_is_help=True)


@app.command()
def practice(
    minutes: Annotated[float, typer.Option(help="How much music to render.")],
    out: Annotated[Path, typer.Option(help="The corpus folder. Songs already there are kept.")],
    seed: Annotated[int, typer.Option(help="The same seed gives the same songs.")] = 0,
    workers: Annotated[
        int | None, typer.Option(min=1, help="Processes to render on; one per core if not given.")
    ] = None,
) -> None:
    """Compose and render songs: a vocal, an accompaniment, a score and captions for each."""
    corpus = practice_corpus(out, minutes, seed, workers)
    typer.echo(f"{len(corpus.entries)} songs, {corpus.duration_s / 60:.1f} minutes, in {out}")


def practice_corpus(out: Path, minutes: float, seed: int = 0, workers: int | None = None) -> "Corpus":
    require_extra("corpus", "huggingface_hub", "onnx", "pkg_resources", "pyworld", "scipy")
    from descant.data.practice.render import render_corpus

    return render_corpus(out, minutes, seed, workers)
