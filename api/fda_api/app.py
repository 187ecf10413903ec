"""The FastAPI application."""

import gc
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache, partial
from importlib.metadata import version

import uvicorn
from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from fda_api.access import Gate
from fda_api.context import Context
from fda_api.openapi import describe
from fda_api.replies import install_error_handlers
from fda_api.routes import datasets, jobs, plots, results, service, workbench
from fda_methods.runner import warm_up
from fda_worker.settings import Settings


def create_app(settings: Settings) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, Context]]:
        async with Context.open(settings) as context:
            yield {"context": context}

    app = FastAPIOffline(
        title="fda-service",
        summary="Functional data analysis over HTTP",
        version=version("fda-service"),
        license_info={"name": "MIT", "identifier": "MIT"},
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None, "defaultModelsExpandDepth": 0},
        generate_unique_id_function=lambda route: route.name,
        redirect_slashes=False,
        lifespan=lifespan,
    )
    for module in (jobs, results, plots, datasets, service, workbench):
        app.include_router(module.router)
    install_error_handlers(app)
    app.add_middleware(Gate, settings=settings)
    app.openapi = cache(partial(describe, app))  # type: ignore[method-assign]
    return app


def run_api(settings: Settings, listener: socket.socket) -> None:
    app = create_app(settings)
    warm_up(compute=False)
    gc.freeze()
    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,  # paths and queries hold users' names for things
        server_header=False,
        proxy_headers=False,
        ws="none",
        timeout_keep_alive=75,
        timeout_graceful_shutdown=2,
    )
    uvicorn.Server(config).run([listener])
