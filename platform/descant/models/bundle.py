"""A bundle: one trained component in a folder, as `config.json` and `weights.safetensors`."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import safetensors.torch
from pydantic import ValidationError
from torch import Tensor, nn

from descant.models.components import TRAINABLE, architecture, build
from descant.runtime.config import Config, describe
from descant.runtime.errors import DescantError
from descant.runtime.storage import Location, copy_file, fingerprint, staged

FORMAT = 1
CONFIG, WEIGHTS = "config.json", "weights.safetensors"


class Header(Config):
    format: Literal[1] = 1
    component: str
    fingerprint: str
    """Of the weights file."""
    parents: dict[str, str]
    """The fingerprints of the bundles that this one was trained against."""
    training: dict[str, Any]
    """How it was made: settings, corpus and closing losses."""
    model: dict[str, Any]


@dataclass(frozen=True)
class Bundle:
    folder: Location
    header: Header
    config: Config

    @classmethod
    def open(cls, folder: Location) -> "Bundle":
        path = folder / CONFIG
        try:
            stored = json.loads(path.read_bytes())
            if isinstance(stored, dict) and stored.get("format", FORMAT) != FORMAT:
                raise DescantError(f"{path} has format {stored['format']}; this Descant reads {FORMAT}. Upgrade it.")
            header = Header.model_validate(stored)
            if header.component not in TRAINABLE:
                raise DescantError(f"{path} is for an unknown component, '{header.component}'. Upgrade Descant.")
            return cls(folder, header, architecture(header.component, header.model).config.model_validate(header.model))
        except (OSError, ValueError) as error:
            reason = describe(error) if isinstance(error, ValidationError) else error
            raise DescantError(f"{path} is not a bundle's config ({reason}). Copy or train it again.") from None

    def weights(self) -> dict[str, Tensor]:
        path = self.folder / WEIGHTS
        if not path.is_file() or fingerprint(stored := path.read_bytes()) != self.header.fingerprint:
            raise DescantError(f"{path} is missing, damaged or from another bundle. Copy or train it again.")
        return safetensors.torch.load(stored)

    def copy_to(self, folder: Location) -> None:
        """Its two files, and nothing else that lies beside them."""
        with staged(folder) as draft:
            draft.mkdir()
            for name in (CONFIG, WEIGHTS):
                copy_file(self.folder / name, draft / name)

    def load(self, others: Mapping[str, nn.Module]) -> nn.Module:
        """The frozen model. `others` holds at least its parents."""
        model = build(self.header.component, self.config, others)
        try:
            model.load_state_dict(self.weights())
        except RuntimeError:
            raise DescantError(f"{self.folder / CONFIG} does not fit its weights. Undo any edit to it.") from None
        return model.eval().requires_grad_(False)


def save_bundle(
    folder: Location,
    component: str,
    config: Config,
    weights: Mapping[str, Tensor],
    parents: dict[str, str],
    training: dict[str, Any],
) -> Bundle:
    """Write a bundle, with its weights in fp16, in place of any that is in `folder`."""
    stored = safetensors.torch.save({name: tensor.detach().cpu().half() for name, tensor in weights.items()})
    header = Header(
        component=component,
        fingerprint=fingerprint(stored),
        parents=parents,
        training=training,
        model=config.model_dump(mode="json"),
    )
    with staged(folder) as draft:
        draft.mkdir()
        (draft / WEIGHTS).write_bytes(stored)
        (draft / CONFIG).write_text(header.model_dump_json(indent=1) + "\n", encoding="utf-8")
    return Bundle(folder, header, config)
