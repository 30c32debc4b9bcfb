"""The Serve application's entry point: `serve run --app-dir serve app:build models=starter`."""

from descant.serving.application import build

__all__ = ["build"]
