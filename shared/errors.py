"""Failures in Anthropic's error envelope."""

from shared.wire import Json

_TYPE_BY_STATUS = {
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    503: "overloaded_error",
    504: "timeout_error",
    529: "overloaded_error",
}


def envelope(status: int, message: str) -> Json:
    kind = _TYPE_BY_STATUS.get(status, "invalid_request_error" if status < 500 else "api_error")
    return {"type": "error", "error": {"type": kind, "message": message}}


class ApiError(Exception):
    """The message is for the client alone; logs get the category, which never holds content."""

    def __init__(
        self, status: int, category: str, message: str, retry_after: int | None = None, **facts: int
    ) -> None:
        super().__init__(category)
        self.status = status
        self.category = category
        self.message = message
        self.retry_after = retry_after
        self.facts = facts  # counts that are safe to log

    def envelope(self) -> Json:
        return envelope(self.status, self.message)
