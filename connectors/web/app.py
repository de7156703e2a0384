"""The HTTP routes. Each answers from one status, and none changes anything."""

import time
from collections.abc import Callable
from typing import Any

import msgspec
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, Response, StreamingResponse
from starlette.routing import Route

from stream_svm.snapshot import STATUSES

from ..feed import UserError
from ..formats.prediction import read_request
from ..status import Status
from ..terminal import printable
from . import roster
from .metrics import StatusCollector
from .page import render_page
from .verdicts import find

MAX_BODY_BYTES = 16 * 2**20
QUICK_BODY_BYTES = 64 * 2**10  # scoring this much takes about as long as a hop to another thread
STALLED_SECONDS = 300
JSON = "application/json"


def create_app(current: Callable[[], Status]) -> Starlette:
    app = Starlette(
        routes=[
            Route("/predict", predict, methods=["POST"]),
            Route("/metrics", metrics),
            Route("/teachers", teachers),
            Route("/healthz", healthz),
            Route("/readyz", readyz),
            Route("/", page),
        ],
        exception_handlers={HTTPException: _refuse},
    )
    app.state.current = current
    app.state.collector = StatusCollector(current)
    return app


async def predict(request: Request) -> Response:
    body, status = await _read_body(request), _status(request)
    try:
        if len(body) <= QUICK_BODY_BYTES:
            return _score(status, body)
        return await run_in_threadpool(_score, status, body)
    except UserError as error:
        raise HTTPException(400, str(error)) from error


def metrics(request: Request) -> Response:
    return Response(generate_latest(request.app.state.collector), media_type=CONTENT_TYPE_LATEST)


def teachers(request: Request) -> Response:
    wanted, limit = request.query_params.get("status"), request.query_params.get("limit")
    if wanted is not None and wanted not in STATUSES:
        raise HTTPException(400, f"Unknown status {wanted!r}. Use one of: {', '.join(STATUSES)}.")
    if limit is not None and not (limit.isdecimal() and len(limit) <= 12):
        raise HTTPException(400, f"limit must be a count of teachers, such as 100, not {limit!r}.")
    snapshot = _status(request).snapshot
    indices = roster.worst_first(snapshot, wanted)[: int(limit) if limit else None]
    return StreamingResponse(roster.as_json(snapshot, indices), media_type=JSON)


async def healthz(request: Request) -> Response:
    """Fail only if a restart could help, which it cannot for an absent broker."""
    heartbeat = _status(request).heartbeat_time
    if heartbeat is not None and (age := time.time() - heartbeat) > STALLED_SECONDS:
        raise HTTPException(503, f"The learner has been stuck for {age:.0f} seconds. Restart it.")
    return _json({"status": "ok"})


async def readyz(request: Request) -> Response:
    """Stay ready while the source is away, if there is a model to predict with."""
    status = _status(request)
    if not (status.source_connected or status.snapshot.labels):
        raise HTTPException(503, "There is no model yet, and the source does not answer.")
    return _json({"status": "ready", "labels": status.snapshot.labels})


def page(request: Request) -> Response:
    status, name = _status(request), request.query_params.get("teacher")
    teacher = find(status.snapshot, name) if name else None
    html = render_page(status, live=True, sought=name, found=teacher)
    return HTMLResponse(html, status_code=404 if name and not teacher else 200)


def _status(request: Request) -> Status:
    status: Status = request.app.state.current()
    return status


async def _read_body(request: Request) -> bytes:
    _check_size(int(request.headers.get("content-length", 0)))
    body = bytearray()
    try:
        async for part in request.stream():
            body += part
            _check_size(len(body))  # a chunked body declares no length
    except ClientDisconnect as error:
        raise HTTPException(400, "The body ended early.") from error
    return bytes(body)


def _check_size(size: int) -> None:
    if size > MAX_BODY_BYTES:
        limit = MAX_BODY_BYTES // 2**20
        raise HTTPException(413, f"The body is over {limit} MiB. Send fewer records at a time.")


def _score(status: Status, body: bytes) -> Response:
    asked = read_request(status.schema, body)
    probabilities = status.snapshot.model.probabilities(asked.rows).tolist()
    answers = [{"label": chance > 0.5, "probability": chance} for chance in probabilities]
    if asked.ids is not None:
        answers = [{"id": id_, **answer} for id_, answer in zip(asked.ids, answers, strict=True)]
    return _json(answers[0] if asked.single else answers)


async def _refuse(request: Request, error: Any) -> Response:
    path = request.url.path
    if error.status_code == 404:
        paths = ", ".join(route.path for route in request.app.routes)
        error.detail = f"There is nothing at {path}. Try one of: {paths}"
    elif error.status_code == 405:
        error.detail = f"{path} takes {error.headers['Allow']}, not {request.method}."
    return _json({"error": printable(error.detail)}, error.status_code, error.headers)


def _json(content: object, code: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(msgspec.json.encode(content), code, headers, media_type=JSON)
