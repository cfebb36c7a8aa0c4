"""The errors that callers of the service see. Any other is wrapped in one of these."""

from collections.abc import Iterator
from contextlib import contextmanager


class ServiceError(Exception):
    """`code` is what the web layer puts in its response."""

    code = "internal"


class ValidationError(ServiceError):
    code = "invalid"


class NotFoundError(ServiceError):
    code = "not_found"


class ConflictError(ServiceError):
    """The request is well formed, but the order's state does not allow it."""

    code = "conflict"


class OutOfStockError(ConflictError):
    code = "out_of_stock"


class DeliveryError(ServiceError):
    code = "undeliverable"


class ExportError(ServiceError):
    code = "export_failed"


@contextmanager
def wrapped(kind: type[ServiceError], message: str) -> Iterator[None]:
    """Raises `kind` in place of any error that is not already a ServiceError."""
    try:
        yield
    except ServiceError:
        raise
    except Exception as error:
        raise kind(f"{message}: {error}") from error
