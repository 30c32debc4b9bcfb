"""The Serve application: the stages in a chain, behind the ingress."""

import asyncio
import os
from collections.abc import Mapping
from typing import Any

from ray import serve

from descant.runtime.cluster import live_nodes, require_shared, store_variables
from descant.runtime.storage import home, locate
from descant.serving.api import create_api
from descant.serving.conductor import Conductor
from descant.serving.intake import Intake
from descant.serving.roller import Roller
from descant.serving.settings import Settings, key_digests
from descant.serving.stages import STAGES, Lyrics, Stage
from descant.serving.store import Store

NAME = "descant"


@serve.ingress()
class Ingress:
    async def __init__(  # type: ignore[misc]
        self, settings: Settings, variables: dict[str, str], keys: frozenset[str], *handles: Any
    ) -> None:
        os.environ.update(variables)
        self.keys, self.intake = keys, await asyncio.to_thread(_start, settings, *handles)

    def __serve_build_asgi_app__(self) -> Any:
        return create_api(self.intake, self.keys)

    async def __del__(self) -> None:
        if hasattr(self, "intake"):
            await asyncio.to_thread(self.intake.conductor.stop)


def _start(settings: Settings, chain: Any, lyrics: Any) -> Intake:
    store = Store(locate(str(settings.songs)))
    require_shared(live_nodes(), [store.root])
    return Intake(Conductor(settings, store, Roller(settings.models, store.root, chain, lyrics), chain), lyrics)


def build(args: Mapping[str, Any]) -> Any:
    """`args` are fields of `Settings`."""
    settings = Settings.read(args)
    places = {"songs": str(locate(settings.songs or home() / "songs"))}
    if settings.models != "starter" and not settings.models.startswith("models:/"):
        places["models"] = str(locate(settings.models))
    settings, variables = settings.model_copy(update=places), store_variables() | {"DESCANT_HOME": str(home())}
    scaling = {
        "min_replicas": 1,
        "max_replicas": settings.max_replicas,
        "target_ongoing_requests": settings.target_songs,
        "upscale_delay_s": settings.upscale_s,
        "downscale_delay_s": settings.downscale_s,
    }

    def deployment(kind: type, name: str, gpus: float = 0, **options: Any) -> Any:
        shared = {"autoscaling_config": scaling, "max_ongoing_requests": 16, "health_check_period_s": 2}
        shared |= {"graceful_shutdown_timeout_s": settings.stall_s, "graceful_shutdown_wait_loop_s": 0.5}
        resources = {"num_cpus": settings.cpus, "num_gpus": gpus}
        logs = {"enable_access_log": False}
        return serve.deployment(kind).options(
            name=name, ray_actor_options=resources, logging_config=logs, **shared | options
        )

    chain = None
    for name in STAGES:
        chain = deployment(Stage, name, settings.gpus).bind(name, settings, variables, chain)
    lyrics = deployment(Lyrics, "lyrics").bind(variables)
    fixed: dict[str, Any] = {
        "autoscaling_config": None,
        "num_replicas": settings.ingresses,
        "graceful_shutdown_timeout_s": 10,
    }
    ingress = deployment(Ingress, "ingress", max_ongoing_requests=1000, **fixed)
    return ingress.bind(settings, variables, key_digests(), chain, lyrics)
