"""Naming one exact model set, and keeping the latest few loaded."""

import threading
from collections.abc import Sequence

from descant.inference.decoding.precision import Precision
from descant.inference.loaded import LoadedSet
from descant.models.model_set import open_set, set_fingerprint
from descant.runtime.config import Config
from descant.runtime.errors import DescantError
from descant.runtime.storage import Location
from descant.tracking import registry
from descant.tracking.refs import resolve

_KEPT = 2
"""The set that is served, and the one that earlier songs are still using."""


class Pin(Config):
    """It means the same set on every node, whatever an alias does later."""

    ref: str
    fingerprint: str

    @classmethod
    def of(cls, ref: str) -> "Pin":
        if ref.startswith("models:/"):
            version = registry.look_up(ref)
            return cls(ref=version.ref, fingerprint=version.fingerprint)
        folder = resolve(ref)
        return cls(ref=ref if ref == "starter" else str(folder), fingerprint=set_fingerprint(open_set(folder)))

    def folder(self) -> Location:
        """A node that has fetched a registry version does not need MLflow for it again."""
        if not self.ref.startswith("models:/"):
            return resolve(self.ref)
        name, number = self.ref.removeprefix("models:/").split("/")
        return registry.fetch(registry.Version(name, int(number), self.fingerprint))


class Sets:
    def __init__(self, names: Sequence[str], precision: Precision, gpu: bool | None) -> None:
        self.names, self.precision, self.gpu = names, precision, gpu
        self._loaded, self._loading = dict[str, LoadedSet](), threading.Lock()

    def get(self, pin: Pin) -> LoadedSet:
        """Songs of a loaded set don't wait while another loads."""
        if models := self._loaded.get(pin.fingerprint):
            return models
        with self._loading:
            if pin.fingerprint not in self._loaded:
                models = LoadedSet(pin.folder(), self.precision, self.names, self.gpu)
                if models.fingerprint != pin.fingerprint:
                    raise DescantError(f"The model set in {pin.ref} has changed. Restart the service.")
                self._loaded = dict([*self._loaded.items(), (pin.fingerprint, models)][-_KEPT:])
            return self._loaded[pin.fingerprint]
