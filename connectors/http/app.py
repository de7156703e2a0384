"""The HTTP routes. Each answers from one status, and none changes anything."""

import asyncio
import time
from collections.abc import Callable, Mapping
from itertools import islice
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

from ..errors import UserError
from ..formats.json.requests import read_request
from ..formats.opening import message_format
from ..output import roster
from ..output.findings import find
from ..output.items import as_json
from ..output.predictions import predict
from ..service.status import Status
from ..terminal import printable
from .metrics import StatusCollector
from .page import render_page

MAX_BODY_BYTES = 16 * 2**20
QUICK_BODY_BYTES = 2**18  # more would keep other requests waiting for milliseconds
MAX_BYTES_IN_FLIGHT = 4 * MAX_BODY_BYTES  # of the bodies that are not quick
STALLED_SECONDS = 300
JSON = "application/json"


def application(current: Callable[[], Status]) -> Starlette:
    handlers = _Handlers(current)
    routes = [
        Route("/predict", handlers.predict, methods=["POST"]),
        Route("/", handlers.page),
        Route("/metrics", handlers.metrics),
        Route("/teachers", handlers.teachers),
        Route("/items", handlers.items),
        Route("/healthz", handlers.healthz),
        Route("/readyz", handlers.readyz),
    ]
    failures = HTTPException, UserError, ClientDisconnect
    app = Starlette(routes=routes, exception_handlers=dict.fromkeys(failures, _explain))
    app.router.redirect_slashes = False
    return app


async def _explain(request: Request, error: Exception) -> Response:
    if not isinstance(error, HTTPException):
        return _json({"error": printable(str(error))}, 400)
    path, detail, headers = request.scope["path"], error.detail, error.headers or {}
    if error.status_code == 404:
        detail = f"There is nothing at {path}. Try {', '.join(r.path for r in request.app.routes)}."
    elif error.status_code == 405:
        detail = f"{path} takes {min(headers['Allow'].split(', '))}, not {request.method}."
    return _json({"error": printable(detail)}, error.status_code, headers)


class _Handlers:
    """Whatever takes long runs on a worker thread, so that predictions never queue behind it."""

    def __init__(self, current: Callable[[], Status]) -> None:
        self._current = current
        self._collector = StatusCollector(current)
        self._bytes_in_flight = 0
        self._one_at_a_time = asyncio.Lock()  # decoded, a body takes many times its size
        status = current()  # a run keeps its schema, and the other two grow in place
        taught = status.schema, status.vocabulary, status.catalog
        self._scorer = message_format(status.schema).scorer(*taught)

    async def predict(self, request: Request) -> Response:
        _check_size(int(request.headers.get("content-length", 0)))
        body, counted = bytearray(), 0
        try:
            async for part in request.stream():
                body += part
                _check_size(len(body))  # a chunked body declares no length
                if len(body) > QUICK_BODY_BYTES:
                    self._bytes_in_flight += len(body) - counted
                    counted = len(body)
                    _check_load(self._bytes_in_flight)
            if not counted:
                return self._score(bytes(body))
            async with self._one_at_a_time:
                return await run_in_threadpool(self._score, bytes(body))
        finally:
            self._bytes_in_flight -= counted

    def _score(self, body: bytes) -> Response:
        snapshot = self._current().snapshot
        asked, is_single = read_request(self._scorer, snapshot.model, body)
        answers: list[Any] = predict(snapshot.model, snapshot.classes, asked.rows)
        if asked.ids is not None:
            pairs = zip(asked.ids, msgspec.to_builtins(answers), strict=True)
            answers = [{"id": id, **answer} for id, answer in pairs]
        return _json(answers[0] if is_single else answers)

    async def metrics(self, request: Request) -> Response:
        text = await run_in_threadpool(generate_latest, self._collector)
        return Response(text, media_type=CONTENT_TYPE_LATEST)

    async def teachers(self, request: Request) -> Response:
        wanted, limit = request.query_params.get("status"), _limit(request)
        if wanted is not None and wanted not in STATUSES:
            raise UserError(f"Unknown status {wanted!r}. Use one of: {', '.join(STATUSES)}.")
        snapshot = self._current().snapshot
        indices = await run_in_threadpool(snapshot.worst_first, wanted)
        parts = roster.as_json(snapshot, indices[:limit])
        return StreamingResponse(parts, media_type=JSON)

    async def items(self, request: Request) -> Response:
        limit, known = _limit(request), self._current().items
        if known is None:
            raise UserError("Only labels have items to list. A search log's results are ranked.")
        count = await run_in_threadpool(known.count)
        return StreamingResponse(as_json(islice(count.least_sure_first(), limit)), media_type=JSON)

    async def healthz(self, request: Request) -> Response:
        """Fail only if a restart could help, which it cannot for an absent broker."""
        heartbeat = self._current().heartbeat_time
        if heartbeat is not None and (age := time.time() - heartbeat) > STALLED_SECONDS:
            raise HTTPException(503, f"The learner has been stuck for {age:.0f} s. Restart it.")
        return _json({"status": "ok"})

    async def readyz(self, request: Request) -> Response:
        """Stay ready while the source is away, if there is a model to predict with."""
        status = self._current()
        if not (status.source_connected or status.snapshot.labels):
            raise HTTPException(503, "There is no model yet, and the source does not answer.")
        return _json({"status": "ready", "labels": status.snapshot.labels})

    async def page(self, request: Request) -> Response:
        return await run_in_threadpool(_show, self._current(), request.query_params.get("teacher"))


def _limit(request: Request) -> int | None:
    limit = request.query_params.get("limit")
    if limit is not None and not (limit.isdecimal() and len(limit) <= 12):
        raise UserError(f"limit must be a count, such as 100, not {limit!r}.")
    return int(limit) if limit else None


def _check_size(size: int) -> None:
    if size > MAX_BODY_BYTES:
        limit = MAX_BODY_BYTES // 2**20
        raise HTTPException(413, f"The body is over {limit} MiB. Send fewer records at a time.")


def _check_load(bytes_in_flight: int) -> None:
    if bytes_in_flight > MAX_BYTES_IN_FLIGHT:
        detail = "Too many large bodies are in flight. Try again, or send fewer records at a time."
        raise HTTPException(503, detail, {"Retry-After": "1"})


def _show(status: Status, name: str | None) -> Response:
    teacher = find(status.snapshot, name) if name else None
    html = render_page(status, live=True, sought=name, found=teacher)
    return HTMLResponse(html, status_code=404 if name and not teacher else 200)


def _json(content: object, code: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(msgspec.json.encode(content) + b"\n", code, headers, media_type=JSON)
