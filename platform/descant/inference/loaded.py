"""A model set that is ready to run."""

from collections.abc import Iterable
from functools import cached_property

from descant.inference.decoding.engine import Engine
from descant.inference.decoding.precision import Precision, check_precision, wide_dtype
from descant.inference.lyricist import Lyricist
from descant.models.components import LYRIC_COMPONENTS, SONG_COMPONENTS
from descant.models.model_set import ModelSet, open_bundles
from descant.runtime.devices import default_device
from descant.runtime.storage import Location


class LoadedSet(ModelSet):
    """Threads that share one have their songs decoded in one batch."""

    def __init__(
        self,
        folder: Location,
        precision: Precision = "auto",
        names: Iterable[str] = SONG_COMPONENTS,
        gpu: bool | None = None,
    ) -> None:
        check_precision(precision, device := default_device(gpu))
        super().__init__(folder, device, names)
        self.precision, self.dtype = precision, wide_dtype(precision, device)
        self._engines: dict[str, Engine] = {}

    @property
    def singing(self) -> Engine:
        return self._engines.get("svs") or self._engines.setdefault("svs", Engine(self.svs, self.precision))

    @property
    def playing(self) -> Engine:
        return self._engines.get("v2a") or self._engines.setdefault("v2a", Engine(self.v2a, self.precision))

    @cached_property
    def lyricist(self) -> Lyricist:
        held = {name: self.bundles[name] for name in LYRIC_COMPONENTS if name in self.bundles}
        return Lyricist.load(
            held if len(held) == len(LYRIC_COMPONENTS) else open_bundles(self.folder, LYRIC_COMPONENTS)
        )
