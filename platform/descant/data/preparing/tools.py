"""The models that preparation uses. A worker loads each once, when it is first needed."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

import torch

from descant.data.manifest import Stem
from descant.data.preparing.captions import Captioner
from descant.data.preparing.letters import LetterAligner
from descant.data.preparing.outcome import Options
from descant.data.preparing.separation import Separator
from descant.models.aligner import Aligner
from descant.models.codec import Codec
from descant.models.model_set import load_models, open_bundles
from descant.runtime.errors import DescantError
from descant.tracking.refs import resolve

Tool = TypeVar("Tool")


class ToolMissing(Exception):
    """No fault of the recording's, which is therefore tried again next time."""


class Tools:
    def __init__(self, options: Options, aligner: str, models: str, device: torch.device) -> None:
        self.options, self.device, self._aligner, self._models = options, device, aligner, models
        self._loaded: dict[type, Any] = {}

    def separator(self) -> Separator:
        return self._once(Separator, self.options.separator)

    def letters(self) -> LetterAligner:
        return self._once(LetterAligner, self.options.recogniser)

    def captioner(self) -> Captioner | None:
        return self._once(Captioner, self.options.captioner) if self.options.captioner else None

    @cached_property
    def aligner(self) -> Aligner:
        model: Any = load_models(open_bundles(resolve(self._aligner), ["aligner"]))["aligner"]
        return model.to(self.device)

    @cached_property
    def codecs(self) -> dict[Stem, tuple[Codec, str]]:
        """With their fingerprints."""
        bundles = open_bundles(resolve(self._models), ["vocal-codec", "accompaniment-codec"])
        models: Any = load_models(bundles)
        stems: tuple[Stem, ...] = ("vocal", "accompaniment")
        return {s: (models[f"{s}-codec"].to(self.device), bundles[f"{s}-codec"].header.fingerprint) for s in stems}

    def _once(self, kind: Callable[[str, torch.device], Tool], name: str) -> Tool:
        key: Any = kind
        if key not in self._loaded:
            try:
                self._loaded[key] = kind(name, self.device)
            except DescantError as error:
                self._loaded[key] = error
        if isinstance(self._loaded[key], DescantError):
            raise ToolMissing(str(self._loaded[key]))
        return self._loaded[key]
