"""What `mlflow.pyfunc.load_model` runs for a registered bundle. MLflow stores this file with each version."""

from pathlib import Path
from typing import Any

import mlflow

from descant.inference.bundles import LoneBundle, Request


class Result(dict[str, Any]):
    """It is a class so that MLflow does not try to make a schema of arrays."""


class Component(mlflow.pyfunc.PythonModel):
    def load_context(self, context: Any) -> None:
        self.bundle = LoneBundle(Path(context.artifacts["set"]))

    def predict(self, context: Any, model_input: list[Request], params: Any = None) -> list[Result]:
        return [Result(output=self.bundle.run(request)) for request in model_input]


mlflow.models.set_model(Component())
