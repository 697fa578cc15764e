"""Every error as one shape, which is OpenAI's."""

import json
from collections.abc import Mapping

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.routing import compile_path

from stepwell.errors import (
    AccessError,
    ApprovalError,
    CapabilityError,
    ConfigurationError,
    ContextError,
    StepwellError,
    StorageError,
    ThreadError,
)
from stepwell.storage.access import UnknownThread
from stepwell.unattended.standing import UnknownName

# OpenAI's clients repeat a request after a 5xx, which must not happen to a turn that may have run steps.
NO_RETRY = {"X-Should-Retry": "false"}


class ErrorDetail(BaseModel):
    message: str
    type: str
    param: str | None
    code: str


class ErrorReply(BaseModel):
    error: ErrorDetail


class Refusal(StepwellError):
    """An error with its HTTP status, and a `code` for programs to go by."""

    def __init__(
        self, status: int, code: str, message: str, headers: Mapping[str, str] | None = None, param: str | None = None
    ) -> None:
        super().__init__(message)
        self.status = status
        self.code = code
        self.headers = dict(headers or {})
        self.param = param

    def as_json(self) -> str:
        kind = "server_error" if self.status >= 500 else "invalid_request_error"
        detail = ErrorDetail(message=str(self), type=kind, param=self.param, code=self.code)
        return json.dumps(ErrorReply(error=detail).model_dump())

    def response(self) -> Response:
        return Response(self.as_json(), self.status, self.headers, "application/json")


def refusal_for(error: BaseException) -> Refusal:
    match error:
        case Refusal():
            return error
        case RequestValidationError():
            return _invalid(error)
        case HTTPException():
            code = {404: "no_such_route", 405: "method_not_allowed"}.get(error.status_code, "invalid_request")
            return Refusal(error.status_code, code, f"{error.detail}. /openapi.json lists the routes.", error.headers)
        case UnknownThread():
            return Refusal(404, "no_such_thread", str(error))
        case UnknownName():
            return Refusal(404, "no_such_name", str(error))
        case AccessError():
            return Refusal(403, "forbidden", str(error))
        case CapabilityError():
            return Refusal(422, "capability_failed", str(error))
        case ApprovalError():
            return Refusal(409, "not_waiting", str(error))
        case ThreadError():
            return Refusal(409, "thread_conflict", str(error))
        case ConfigurationError() | ContextError():
            return Refusal(400, "invalid_request", str(error))
        case StorageError():
            return Refusal(503, "storage_failed", str(error), NO_RETRY)
    return Refusal(500, "internal_error", "The server failed. Its log has the cause.", NO_RETRY)


async def refuse(request: Request, error: Exception) -> Response:
    response = refusal_for(error).response()
    if response.status_code == 405:  # Starlette names only the methods of the first route with this path
        for path, operations in request.app.openapi()["paths"].items():
            if compile_path(path)[0].match(request.scope["path"]):
                response.headers["Allow"] = ", ".join(map(str.upper, operations))
    return response


def _invalid(error: RequestValidationError) -> Refusal:
    problem = error.errors()[0]
    if problem["type"] == "json_invalid":
        cause = f"{problem['ctx']['error']}, at character {problem['loc'][-1]}"
        return Refusal(400, "invalid_request", f"The body is not valid JSON: {cause}.")
    where = ".".join(map(str, problem["loc"][1:] or problem["loc"]))[:200]
    message = f"`{where}`: {problem['msg'].removeprefix('Value error, ').rstrip('.')}."
    return Refusal(400, "invalid_request", message, param=where)
