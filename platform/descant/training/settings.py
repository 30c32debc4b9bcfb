"""What a training run is told. Every field can be set with `key=value`."""

from collections.abc import Mapping
from typing import Annotated, Any, Generic, Literal, Self, TypeVar

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from descant.models.components import architecture
from descant.runtime.config import Config
from descant.runtime.devices import Precision

Chance = Annotated[float, Field(ge=0, le=1)]
Beta = Annotated[float, Field(ge=0, lt=1)]
ModelConfig = TypeVar("ModelConfig", bound=Config)

OPERATIONAL = set("micro_batch checkpoint_activations precision readers log_every save_every keep_checkpoints".split())
"""The `train.*` keys that may change when a run resumes."""


class Schedule(Config):
    steps: PositiveInt | None = None
    epochs: PositiveFloat | None = None
    """Passes over the training audio. It counts only where `steps` is null."""
    batch: PositiveInt
    """Per step, over all workers."""
    batch_unit: Literal["rows", "tokens"] = "rows"
    """With tokens, a step takes songs of like length, and as many as fit with no padding."""
    frames: int = Field(ge=16)
    """Frames per row; with tokens, the most."""
    micro_batch: PositiveInt | None = None
    """The most full rows that a worker takes in one pass. Gradients accumulate over a step's passes."""
    checkpoint_activations: bool = False
    precision: Precision | Literal["auto"] = "auto"
    readers: NonNegativeInt = 0
    """Processes that make a worker's batches from local corpora. At 0, one thread does."""

    learning_rate: PositiveFloat
    warmup: Chance = 0.02
    decay: Chance = 0.5
    """The shares of the run over which the learning rate rises from 0 and falls back to it."""
    betas: tuple[Beta, Beta] = (0.9, 0.98)
    epsilon: PositiveFloat = 1e-8
    weight_decay: NonNegativeFloat = 0.01
    clip: PositiveFloat = 1.0
    score_every: PositiveInt = 12
    """A token model's local transformer is trained on one frame in this many."""
    critic_width: NonNegativeInt = 32
    """Of a GAN's discriminators. At 0 there are none, and the mel loss alone gives a quick start."""

    seed: NonNegativeInt = 0
    songs: PositiveInt | None = None
    """Train on only this many songs of each corpus."""
    mix: tuple[NonNegativeFloat, ...] = ()
    """Each corpus's share of the rows. Without it, the shares follow their hours."""
    validation_mix: tuple[NonNegativeFloat, ...] = ()
    """The same for validation, which otherwise follows `mix`."""
    rehearsal: Beta = 0.4
    """With --init and new singers, the share of the rows that are the starting set's own performances."""
    log_every: PositiveInt = 50
    save_every: PositiveInt = 500
    keep_checkpoints: PositiveInt = 2
    validation_batches: PositiveInt = 4

    @model_validator(mode="after")
    def _has_an_end(self) -> Self:
        if self.steps is None and self.epochs is None:
            raise ValueError("give steps or epochs")
        return self


class Augmentation(Config):
    text: bool = True
    spectrogram: bool = True
    vocal: bool = True
    """Whether V2A hears the vocal's contour out of tune, at other levels, and sometimes not at all."""
    hide_history: Chance = 0.85
    """How often a row sees less than all of each last frame, so that a small model can't live on its history."""
    drop_guided: Chance = 0.1
    """How often the input that guidance strengthens is left out."""
    drop_beats: Chance = 0.08
    drop_chords: Chance = 0.15


NO_AUGMENTATION = Augmentation(
    text=False, spectrogram=False, vocal=False, hide_history=0, drop_guided=0, drop_beats=0, drop_chords=0
)


class Settings(Config, Generic[ModelConfig]):
    model: ModelConfig
    train: Schedule
    augment: Augmentation = Augmentation()


def read_settings(component: str, tree: Mapping[str, Any]) -> Settings[Any]:
    generic: Any = Settings
    return generic[architecture(component, tree["model"]).config].model_validate(tree)
