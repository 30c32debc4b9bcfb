"""The one error that users see."""

from importlib.util import find_spec


class DescantError(Exception):
    """A problem that the user can mend. The message names the file, the place and the mend."""


def is_installed(module: str) -> bool:
    # A folder that only shares a module's name has no origin.
    return (spec := find_spec(module)) is not None and spec.origin is not None


def require_extra(extra: str, *modules: str) -> None:
    """Stop with the install command unless every one of `modules` is installed."""
    if missing := [name for name in modules if not is_installed(name)]:
        raise DescantError(
            f"This needs the '{extra}' extra ({', '.join(missing)} not installed). "
            f'In Descant\'s repository, run: pip install -c constraints.txt ".[{extra}]"'
        )


def require_platform() -> None:
    """Before the training modules are imported."""
    require_extra("platform", "mlflow", "psutil")


def require_prepare() -> None:
    require_extra("prepare", "charset_normalizer", "openpyxl", "praatio", "psutil", "pyarrow", "ray", "transformers")
