"""Songs in a folder or on S3, where every ingress sees them.

`songs/ID/` holds a song. `active/OWNER-ID` is the lease of one that has not ended.
"""

import os
import re
import secrets
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from descant.runtime.storage import Location, copy_file, names_in, read_changing, remove, staged, write_text
from descant.serving.records import Lease, Source, State

RECORDING, CHUNKS = "recording", "chunks"
_ID = re.compile("[0-9a-f]{32}")
_STATE, _END, _SOURCE = "state.json", "end.json", "source.json"


def new_id() -> str:
    """It starts with the time, so that old songs are found without reading any."""
    return f"{int(time.time()):08x}{secrets.token_hex(12)}"


class Store:
    def __init__(self, root: Location) -> None:
        self.root = root

    def folder(self, song: str) -> Location:
        return self.root / "songs" / song

    def add(self, state: State, source: Source, recording: Path | None, holder: str) -> None:
        """The lease is written last, and accepts the song."""
        folder = self.folder(state.song.id)
        if recording:
            self.put(recording, folder / RECORDING)
        write_text(folder / _SOURCE, source.model_dump_json())
        self.update(state)
        self.renew(state.owner, state.song.id, Lease(holder=holder, renewed=time.time()))

    def put(self, file: Path, target: Location) -> None:
        with staged(target) as draft:
            copy_file(file, draft)

    def source(self, song: str) -> Source:
        return Source.model_validate_json((self.folder(song) / _SOURCE).read_bytes())

    def state(self, song: str) -> State | None:
        # A song may end, and be tidied, between two reads.
        for name in (_END, _STATE, _END) if _ID.fullmatch(song) else ():
            with suppress(FileNotFoundError):
                return State.model_validate_json(read_changing(self.folder(song) / name))
        return None

    def update(self, state: State) -> None:
        write_text(self.folder(state.song.id) / _STATE, state.model_dump_json())

    def end(self, state: State) -> None:
        """The first ending stands, and no later update hides it."""
        path, content = self.folder(state.song.id) / _END, state.model_dump_json().encode()
        with suppress(FileExistsError):
            if isinstance(path, Path):
                with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".draft-") as draft:
                    draft.write(content)
                    draft.flush()
                    os.link(draft.name, path)
            else:
                path.fs.pipe_file(path.path, content, mode="create")

    def erase(self, state: State) -> None:
        """An ending that nobody owns stays, or an ingress that is still making the song would go on."""
        blank = state.changed(prompt="", lyrics=None, new_words=None, notices=(), error=None, files=())
        write_text(self.folder(state.song.id) / _END, State(owner="", song=blank.song).model_dump_json())
        self.tidy(state.owner, state.song.id)

    def has_ended(self, song: str) -> bool:
        return (self.folder(song) / _END).exists()

    def tidy(self, owner: str, song: str) -> None:
        """Of an ended song, keep what can be asked for."""
        state = self.state(song)
        for name in names_in(self.folder(song)):
            if not state or name not in (_END, *state.song.files):
                remove(self.folder(song) / name)
        remove(self._lease(owner, song))

    def active(self) -> list[tuple[str, str]]:
        """The owner and id of each song that has not ended, oldest first."""
        pairs = (name.rpartition("-")[::2] for name in names_in(self.root / "active") if not name.startswith("."))
        return sorted(pairs, key=lambda pair: pair[1])

    def lease(self, owner: str, song: str) -> Lease | None:
        with suppress(FileNotFoundError):
            return Lease.model_validate_json(read_changing(self._lease(owner, song)))
        return None

    def renew(self, owner: str, song: str, lease: Lease) -> None:
        write_text(self._lease(owner, song), lease.model_dump_json())

    def expire(self, keep_hours: float) -> None:
        oldest, active = f"{max(0, int(time.time() - 3600 * keep_hours)):08x}", {song for _, song in self.active()}
        for song in names_in(self.root / "songs"):
            if _ID.fullmatch(song) and song < oldest and song not in active:
                remove(self.folder(song))

    def _lease(self, owner: str, song: str) -> Location:
        return self.root / "active" / f"{owner}-{song}"
