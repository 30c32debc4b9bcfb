"""Measures of finished audio, with controls and codec ceilings."""

from descant.runtime.errors import require_extra


def require_scorer() -> None:
    """Stop with the install command unless the scorer can be imported."""
    require_extra(
        "evaluate", "jinja2", "jiwer", "librosa", "onnx", "pkg_resources", "pyworld", "sklearn", "transformers"
    )
