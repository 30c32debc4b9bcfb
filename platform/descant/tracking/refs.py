"""From a REF, as users type it, to the folder of a model set."""

from pathlib import Path

from descant.models.components import TRAINABLE
from descant.runtime.errors import DescantError
from descant.runtime.storage import Location, locate
from descant.tracking import registry

STARTER = Path(__file__).parent.parent / "starter"


def resolve(ref: "str | Location") -> Location:
    if ref == "starter":
        return STARTER
    if str(ref).startswith("models:/"):
        return registry.fetch(registry.look_up(str(ref)))
    folder = locate(ref)
    if not any((folder / name).is_dir() for name in TRAINABLE):
        raise DescantError(f"{ref} is not a model set. Give 'starter', or the --out folder of `descant train`.")
    return folder
