"""A model set: a folder with one bundle per component, each trained against the others there."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, Generic, TypeVar

import torch
from torch import Tensor, nn

from descant.models.bundle import Bundle
from descant.models.codec import Codec
from descant.models.components import COMPONENTS, LYRIC_COMPONENTS, SONG_COMPONENTS, TRAINABLE, architecture
from descant.models.melodist import MelodistSvs
from descant.models.svs import Svs
from descant.models.token_model import TokenModel
from descant.models.tritower import Towers
from descant.models.vocoder import Vocoder
from descant.runtime.errors import DescantError
from descant.runtime.storage import Location, fingerprint

Singer = Svs | MelodistSvs
_Model = TypeVar("_Model")

_PARTS = {
    "global_transformer": ("backbone.frames.", "backbone.condition_in.", "backbone.history_in."),
    "local_transformer": ("backbone.codes.", "backbone.frame_to_codes.", "backbone.code_in.", "backbone.scores"),
    "text_encoder": ("text.", "text_project.", "word_table."),
    "vocal_encoder": ("vocal.encoder.", "vocal.transformer."),
    "accompaniment_encoder": ("accompaniment.encoder.", "accompaniment.transformer."),
}


class _Loaded(Generic[_Model]):
    """The component that the attribute is named after."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name.replace("_", "-")

    def __get__(self, models: "ModelSet", owner: type) -> _Model:
        return models.models[self.name]


class ModelSet:
    vocal_codec = _Loaded[Codec]()
    accompaniment_codec = _Loaded[Codec]()
    vocal_vocoder = _Loaded[Vocoder]()
    accompaniment_vocoder = _Loaded[Vocoder]()
    tritower = _Loaded[Towers]()
    svs = _Loaded[Singer]()
    v2a = _Loaded[TokenModel]()

    def __init__(self, folder: Location, device: torch.device, names: Iterable[str] = SONG_COMPONENTS) -> None:
        """The whole set is checked, and the named components are loaded, with those that they were trained against."""
        self.folder, self.device, self.bundles = folder, device, open_set(folder)
        self.fingerprint, wanted = set_fingerprint(self.bundles), set(names)
        wanted.update(parent for name in list(wanted) for parent in self.bundles[name].header.parents)
        loaded = load_models({name: bundle for name, bundle in self.bundles.items() if name in wanted})
        self.models: dict[str, Any] = {name: model.to(device) for name, model in loaded.items()}

    def config(self, name: str) -> Any:
        return self.models[name].config if name in self.models else self.bundles[name].config


def open_set(folder: Location) -> dict[str, Bundle]:
    """What it takes to sing, and the lyric components that the set has."""
    return open_bundles(folder, [*SONG_COMPONENTS, *(name for name in LYRIC_COMPONENTS if (folder / name).is_dir())])


def set_fingerprint(bundles: dict[str, Bundle]) -> str:
    """Of the weights and of the settings, since sampling changes the sound too."""
    headers = [bundles[name].header for name in TRAINABLE if name in bundles]
    return fingerprint(*(json.dumps([header.fingerprint, header.model], sort_keys=True) for header in headers))


def describe_set(folder: Location) -> dict[str, dict[str, Any]]:
    """The size and identity of each bundle in `folder`, which need not be a whole set."""
    described = {}
    for bundle in (Bundle.open(folder / name) for name in COMPONENTS if (folder / name).is_dir()):
        header = bundle.header
        described[header.component] = (
            count_parameters(bundle.weights())
            | {
                "bytes": sum(path.stat().st_size for path in bundle.folder.iterdir()),
                "fingerprint": header.fingerprint,
                "parents": header.parents,
            }
            | {table: header.model[table] for table in ("singers", "languages") if table in header.model}
        )
    return described


def count_parameters(weights: Mapping[str, Tensor]) -> dict[str, Any]:
    """In all, and in those parts that the paper's table 5 lists."""
    parts: Counter[str] = Counter()
    for name, tensor in weights.items():
        parts[next((part for part, starts in _PARTS.items() if name.startswith(starts)), "")] += tensor.numel()
    return {"parameters": parts.total(), "parts": {part: parts[part] for part in _PARTS if parts[part]}}


def open_bundles(folder: Location, names: Iterable[str]) -> dict[str, Bundle]:
    """The named bundles and those that they were trained against, parents first, checked against each other."""
    names = list(names)
    if missing := [name for name in names if not (folder / name).is_dir()]:
        raise DescantError(
            f"{folder} has no {', '.join(missing)}. Train what is missing with `descant train`, "
            "or take it from another set with --init."
        )
    bundles: dict[str, Bundle] = {}
    for name in names:
        bundle = Bundle.open(folder / name)
        if bundle.header.component != name:
            raise DescantError(f"{bundle.folder} holds a {bundle.header.component}. Put the {name} bundle there.")
        parents = architecture(name, bundle.config).parents
        bundles |= open_bundles(folder, (parent for parent in parents if parent not in bundles))
        for parent in parents:
            if bundle.header.parents.get(parent) != bundles[parent].header.fingerprint:
                raise DescantError(
                    f"In {folder}, {name} was trained against another {parent}. "
                    f"Restore that {parent}, or run `descant train {name} --overwrite`."
                )
        bundles[name] = bundle
    return bundles


def load_models(bundles: dict[str, Bundle]) -> dict[str, nn.Module]:
    models: dict[str, nn.Module] = {}
    with torch.random.fork_rng(devices=[]):  # building a model draws weights, which must not move the caller's seed
        for name, bundle in bundles.items():
            models[name] = bundle.load(models)
    return models
