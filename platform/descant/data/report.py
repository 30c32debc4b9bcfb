"""What a corpus holds, and what its import dropped."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from descant.data.manifest import Corpus
from descant.data.preparing.outcome import SUMMARY, Summary
from descant.score.language.phonemes import phonemes_of, unstressed
from descant.score.model import note_name


def describe_corpus(corpus: Corpus) -> dict[str, Any]:
    """Times are in seconds."""
    by: dict[str, dict[str, float]] = {key: {} for key in ("splits", "singers", "languages", "tags")}
    phonemes: Counter[str] = Counter()
    pitches: dict[int, float] = {}
    for entry in corpus.entries:
        kinds: list[Sequence[str]] = [[entry.split], [entry.singer], [entry.language or "none"], entry.tags]
        for key, names in zip(by, kinds, strict=True):
            by[key] |= {name: by[key].get(name, 0) + entry.duration_s for name in names}
        if entry.labels and entry.sung:
            labels = corpus.song(entry).labels()
            phonemes.update(unstressed(segment.phoneme) for segment in labels.phonemes)
            for note in labels.score.notes:
                pitches[note.midi] = pitches.get(note.midi, 0) + note.duration_s
    sung = [entry for entry in corpus.entries if entry.labels and entry.sung]
    expected = {name for language in {entry.language for entry in sung} for name in phonemes_of(language)[1:]}
    path = corpus.root / SUMMARY
    summary = Summary.model_validate_json(path.read_bytes()) if path.is_file() else Summary(layout="", source="")
    return {
        "clips": len(corpus.entries),
        "seconds": corpus.duration_s,
        "labelled_seconds": sum(entry.duration_s for entry in sung),
        "accompanied_seconds": sum(entry.duration_s for entry in corpus.entries if entry.accompaniment),
        **{key: dict(sorted(times.items(), key=lambda pair: -pair[1])) for key, times in by.items()},
        "phonemes": dict(phonemes.most_common()),
        "missing_phonemes": sorted(expected - phonemes.keys()),
        "pitches": {note_name(midi): pitches[midi] for midi in sorted(pitches)},
        "lines": summary.lines,
        "lines_lost": summary.lines_lost,
        "dropped": [drop.model_dump() for drop in summary.drops],
    }


def to_rows(report: dict[str, Any]) -> list[tuple[str, str]]:
    """The report as headings and lines of text."""

    def shares(times: dict[str, float]) -> str:
        listed = [f"{name} {length_text(seconds)}" for name, seconds in times.items()]
        return ", ".join(listed[:12]) + f" and {len(listed) - 12} more" * (len(listed) > 12) or "none"

    rare = [name for name, count in report["phonemes"].items() if count < 5]
    steady = [name for name, seconds in report["pitches"].items() if seconds >= 1]
    rows = [
        ("Clips", f"{report['clips']}, {length_text(report['seconds'])}: {shares(report['splits'])}"),
        ("With phonemes", length_text(report["labelled_seconds"])),
        ("With a band", length_text(report["accompanied_seconds"])),
        *((key.capitalize(), shares(report[key])) for key in ("singers", "languages", "tags")),
        ("Phonemes", f"{len(report['phonemes'])} sung; missing: {' '.join(report['missing_phonemes']) or 'none'}"),
        *([("Under five times", " ".join(rare))] if rare else []),
        ("Pitches", f"{steady[0]} to {steady[-1]}; {len(steady)} sung for a second or more" if steady else "none"),
    ]
    if report["lines"]:
        rows.append(("Lines aligned", f"{report['lines'] - report['lines_lost']} of {report['lines']}"))
    return rows + drop_rows(report["dropped"])


def drop_rows(drops: list[dict[str, str]]) -> list[tuple[str, str]]:
    """The commonest reasons, each with its first case."""
    firsts = {(bool(drop["part"]), drop["reason"]): drop for drop in reversed(drops)}
    counts = Counter((bool(drop["part"]), drop["reason"]) for drop in drops)
    rows = []
    for key, count in counts.most_common(10):
        place = f"{firsts[key]['recording']} {firsts[key]['part']}".strip() + f" and {count - 1} more" * (count > 1)
        rows.append(("Unlabelled" if key[0] else "Set aside", f"{place}: {key[1]}"))
    return rows + [("", f"and {len(counts) - 10} other reasons, in {SUMMARY}")] * (len(counts) > 10)


def length_text(seconds: float) -> str:
    return f"{seconds / 3600:.1f} h" if seconds >= 3600 else f"{seconds / 60:.1f} min"
