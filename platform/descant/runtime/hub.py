"""Loading a pretrained model, by hub name or folder."""

from typing import Any

from descant.runtime.errors import DescantError, require_extra


def load_pretrained(kind: str, name: str) -> Any:
    """`kind` is a class of `transformers`, such as AutoModel."""
    require_extra("platform", "transformers")
    import transformers

    transformers.logging.disable_progress_bar()
    transformers.logging.set_verbosity_error()
    try:
        return getattr(transformers, kind).from_pretrained(name, trust_remote_code=False)
    except (OSError, ValueError) as error:
        raise DescantError(f"{name} can't be loaded. Connect to Hugging Face once, or give a folder for it.") from error
