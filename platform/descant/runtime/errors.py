"""The one error that users see."""

from importlib.util import find_spec


class DescantError(Exception):
    """A problem that the user can mend. The message names the file, the place and the mend."""


def require_extra(extra: str, *modules: str) -> None:
    """Stop with the install command unless every one of `modules` is installed."""
    # A folder that only shares a module's name has no origin.
    missing = [name for name in modules if (spec := find_spec(name)) is None or spec.origin is None]
    if missing:
        raise DescantError(
            f"This needs the '{extra}' extra ({', '.join(missing)} not installed). "
            f'In Descant\'s repository, run: pip install -c constraints.txt ".[{extra}]"'
        )


def require_platform() -> None:
    """Before the training modules are imported."""
    require_extra("platform", "mlflow", "psutil")


def require_prepare() -> None:
    require_extra("prepare", "charset_normalizer", "openpyxl", "praatio", "psutil", "pyarrow", "ray", "transformers")
