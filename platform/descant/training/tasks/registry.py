"""The task that trains each kind of model."""

from descant.models.aligner import AlignerConfig
from descant.models.codec import CodecConfig
from descant.models.lyric_vae import LyricVaeConfig
from descant.models.melodist import MelodistSvsConfig, MelodistV2aConfig
from descant.models.pretrained_towers import PretrainedTowersConfig
from descant.models.soundstream import SoundStreamConfig
from descant.models.spectrogram_vae import SpectrogramVaeConfig
from descant.models.svs import SvsConfig
from descant.models.synthesiser import SynthesiserConfig
from descant.models.token_model import EncoderModelConfig
from descant.models.tritower import TriTowerConfig
from descant.models.unit_vocoder import UnitVocoderConfig
from descant.runtime.config import Config
from descant.training.tasks.adversarial import SoundStreamTask, UnitVocoderTask
from descant.training.tasks.aligner import AlignerTask
from descant.training.tasks.base import Task
from descant.training.tasks.codec import CodecTask
from descant.training.tasks.lyric_vae import LyricVaeTask
from descant.training.tasks.spectrogram_vae import SpectrogramVaeTask
from descant.training.tasks.svs import SvsTask
from descant.training.tasks.tritower import CompactTowersTask, PretrainedTowersTask
from descant.training.tasks.v2a import ContourV2aTask, MelodistV2aTask
from descant.training.tasks.vocoder import SynthesiserTask

TASKS: dict[type[Config], type[Task]] = {
    CodecConfig: CodecTask,
    SoundStreamConfig: SoundStreamTask,
    SynthesiserConfig: SynthesiserTask,
    UnitVocoderConfig: UnitVocoderTask,
    TriTowerConfig: CompactTowersTask,
    PretrainedTowersConfig: PretrainedTowersTask,
    SvsConfig: SvsTask,
    MelodistSvsConfig: SvsTask,
    EncoderModelConfig: ContourV2aTask,
    MelodistV2aConfig: MelodistV2aTask,
    SpectrogramVaeConfig: SpectrogramVaeTask,
    LyricVaeConfig: LyricVaeTask,
    AlignerConfig: AlignerTask,
}
