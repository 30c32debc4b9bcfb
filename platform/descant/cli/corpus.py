"""descant corpus"""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from descant.cli.options import Json, Overwrite, check_free
from descant.runtime.errors import require_extra, require_prepare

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
    singer: Annotated[str, typer.Option(help="ljspeech, cori, john or, in Mandarin, espeak or meilin.")] = "ljspeech",
) -> None:
    """Compose and render songs: a vocal, an accompaniment, a score and captions for each."""
    corpus = practice_corpus(out, minutes, seed, workers, singer)
    typer.echo(f"{len(corpus.entries)} songs, {corpus.duration_s / 60:.1f} minutes, in {out}")


@app.command("import")
def import_(
    layout: Annotated[
        str,
        typer.Argument(
            help="songs, opencpop, m4singer, opensinger, popcs, aishell3, musiccaps, "
            "lp-musiccaps, musdb18-hq or diffsinger."
        ),
    ],
    source: Annotated[str, typer.Argument(help="A folder or s3:// prefix. Nothing in it is changed.")],
    out: Annotated[str, typer.Option(help="The corpus's folder or s3:// URL. A rerun does only what is new.")],
    singer: Annotated[str | None, typer.Option(help="Who sings, where no sheet says; else the folder's name.")] = None,
    language: Annotated[str | None, typer.Option(help="Of the lyrics, such as en or zh; else identified.")] = None,
    solo: Annotated[
        bool | None, typer.Option("--solo/--mixed", help="Whether the files are a voice alone; else each is judged.")
    ] = None,
    encoding: Annotated[str | None, typer.Option(help="Of text files, if not UTF-8, UTF-16, GBK or cp1252.")] = None,
    most_lost: Annotated[float, typer.Option(min=0, max=1, help="Stop if this share of the lines aligns badly.")] = 0.3,
    aligner: Annotated[str, typer.Option(help="The --out of `descant train aligner`.")] = "starter",
    recogniser: Annotated[str | None, typer.Option(help="The English CTC model, by hub name or folder.")] = None,
    separator: Annotated[str | None, typer.Option(help="The Demucs model, by name or safetensors file.")] = None,
    captioner: Annotated[str | None, typer.Option(help="A language model to write captions from tags.")] = None,
    models: Annotated[str, typer.Option(help="The model set whose codecs encode the clips.")] = "starter",
    workers: Annotated[int | None, typer.Option(min=1, help="One for each GPU, or else core, if not given.")] = None,
) -> None:
    """Turn recordings, or a published corpus, into labelled clips to train on."""
    require_prepare()
    from descant.data.importing import import_corpus
    from descant.data.report import drop_rows, length_text

    given = {"language": language, "solo": solo, "encoding": encoding, "captioner": captioner}
    given |= {"recogniser": recogniser, "separator": separator, "singer": singer}
    choices: dict[str, Any] = {key: value for key, value in given.items() if value is not None}
    done = import_corpus(
        layout, source, out, aligner=aligner, models=models, most_lost=most_lost, workers=workers, **choices
    )
    _print(drop_rows([drop.model_dump() for drop in done.summary.drops]))
    entries, summary = done.corpus.entries, done.summary
    aligned = f", {summary.lines - summary.lines_lost} of {summary.lines} lines aligned" * bool(summary.lines)
    singers = list(dict.fromkeys(entry.singer for entry in entries))
    typer.echo(f"{len(entries)} clips, {length_text(done.corpus.duration_s)}{aligned}, in {out}")
    typer.echo(f"Singers: {', '.join(singers[:8])}" + f" and {len(singers) - 8} more" * (len(singers) > 8))


@app.command()
def lyrics(
    sources: Annotated[
        list[Path], typer.Argument(help="Folders of recordings with .lrc or .txt lyrics, MIDI, MusicXML or ABC.")
    ],
    out: Annotated[Path, typer.Option(help="The corpus folder. Music already there is kept.")],
    poems: Annotated[
        list[Path] | None, typer.Option(help="Poems to pair with the music by mood: .txt, .json or .jsonl.")
    ] = None,
    patterns: Annotated[
        int, typer.Option(min=0, max=500_000, help="Add this many plain English lines, drawn from Descant's patterns.")
    ] = 0,
    labeller: Annotated[str | None, typer.Option(help="The sentence encoder that reads moods.")] = None,
    grader: Annotated[str | None, typer.Option(help="The language model that grades English lines.")] = None,
    encoding: Annotated[str | None, typer.Option(help="Of text files, if not UTF-8, UTF-16, GBK or cp1252.")] = None,
    workers: Annotated[int | None, typer.Option(min=1, help="Processes; one per core if not given.")] = None,
) -> None:
    """Place lines of lyrics and poems on music, for the lyric models to train on."""
    require_extra("prepare", "charset_normalizer", "openpyxl", "transformers")
    from descant.data.lyrics.building import build_lyric_corpus

    corpus, n_lines = build_lyric_corpus(
        sources,
        out,
        poems or (),
        patterns=patterns,
        labeller=labeller,
        grader=grader,
        encoding=encoding,
        workers=workers,
    )
    typer.echo(f"{len(corpus.entries)} pieces, {corpus.duration_s / 60:.1f} minutes, {n_lines:,} lines, in {out}")


@app.command()
def report(
    corpus: Annotated[str, typer.Argument(metavar="DIR", help="A corpus's folder or s3:// URL.")],
    page: Annotated[Path | None, typer.Option(help="Where to write the HTML page; else report.html in DIR.")] = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Say what a corpus holds and what was dropped, and write a page of clips to hear."""
    from descant.data.manifest import Corpus
    from descant.data.report import describe_corpus, to_rows
    from descant.data.report_page import to_page
    from descant.runtime.storage import write_text

    check_free(page, "--page", overwrite)
    facts = describe_corpus(opened := Corpus.open(corpus))
    if page or not as_json:
        write_text(target := page or opened.root / "report.html", to_page(opened, facts))
    if as_json:
        typer.echo(json.dumps(facts))
    else:
        _print([*to_rows(facts), ("Page", str(target))])


def _print(rows: list[tuple[str, str]]) -> None:
    for heading, text in rows:
        typer.echo(f"{heading:<18}{text}")


def practice_corpus(
    out: Path, minutes: float, seed: int = 0, workers: int | None = None, singer: str = "ljspeech"
) -> "Corpus":
    require_extra("corpus", "huggingface_hub", "onnx", "pkg_resources", "pyworld", "scipy")
    from descant.data.practice.render import render_corpus

    return render_corpus(out, minutes, seed, workers, singer=singer)
