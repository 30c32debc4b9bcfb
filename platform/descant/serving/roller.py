"""Which model set is served, and rolling to the next when an alias moves."""

import logging
import time
from typing import Any

from descant.inference.plan import PLANNERS, plan_score
from descant.models.components import LYRIC_COMPONENTS
from descant.runtime.errors import DescantError
from descant.runtime.storage import Location, fingerprint, write_text
from descant.score.language.labelling import label_words
from descant.score.model import Note, Score
from descant.serving.sets import Pin, Sets
from descant.serving.stages import Upstream, root_cause

_RETRY_S = 120

log = logging.getLogger("ray.serve")


class Roller:
    def __init__(self, ref: str, root: Location, chain: Any, lyrics: Any) -> None:
        """If MLflow is down or its set is bad, the service starts with the set that it served last."""
        self.ref, self.chain, self.lyrics = ref, chain, lyrics
        self.sets, self._last = Sets(PLANNERS, "auto", gpu=False), root / f"served-{fingerprint(ref)}.json"
        self.trouble: str | None = None
        self._refused: tuple[Pin | None, float] = (None, 0)
        try:
            self._serve(Pin.of(ref))
        except Exception as error:
            if not ref.startswith("models:/") or not self._last.exists():
                raise
            self._serve(Pin.model_validate_json(self._last.read_bytes()))
            self.trouble = str(root_cause(error))

    def check(self) -> None:
        """Whatever goes wrong, the set that is served stays."""
        pin = None
        try:
            pin = Pin.of(self.ref)
            if pin == self._refused[0] and time.monotonic() < self._refused[1]:
                return
            if pin != self.pin:
                self._serve(pin)
            self.trouble = None
        except Exception as error:
            if (trouble := str(root_cause(error))) != self.trouble:
                log.warning("Still serving %s, since %s failed: %s", self.pin.ref, self.ref, trouble)
            self._refused, self.trouble = (pin, time.monotonic() + _RETRY_S), trouble

    def _serve(self, pin: Pin) -> None:
        """A set is served once every stage has loaded it and made a short song."""
        models = self.sets.get(pin)
        word = "la" if "en" in models.config("svs").languages else "啦"
        score = Score(tuple(label_words([Note(0, 0.5, 64, word)], None)), (), (), 0.5)
        words = models.config("tritower").model_dump().get("words") or ["piano"]
        made = [chunk.mix for chunk in Upstream(self.chain, pin, plan_score(models, score, words[-1], 0, None))]
        if not all(abs(mix).max(initial=0) <= 1 for mix in made):
            raise DescantError(f"{pin.ref} makes samples that are not numbers.")
        if LYRIC_COMPONENTS.keys() <= models.bundles.keys():
            self.lyrics.load.remote(pin).result()
        write_text(self._last, pin.model_dump_json())
        self.pin: Pin = pin
