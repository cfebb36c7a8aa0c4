"""Checks on values from outside. Each returns the clean value or raises ValidationError."""

from decimal import Decimal

from utils.errors import ValidationError


def require_text(value: object, name: str) -> str:
    """Without the white space at its ends."""
    if not isinstance(value, str) or not value.strip():
        raise ValidationError(f"{name} must be text that is not blank")
    return value.strip()


def require_email(value: object, name: str) -> str:
    email = require_text(value, name).lower()
    local, _, domain = email.partition("@")
    if not local or "." not in domain:
        raise ValidationError(f"{name} must be an email address")
    return email


def require_positive_int(value: object, name: str) -> int:
    if isinstance(value, bool) or not isinstance(value, int) or value < 1:
        raise ValidationError(f"{name} must be a whole number above 0")
    return value


def require_amount(value: object, name: str) -> Decimal:
    if not isinstance(value, Decimal) or not value.is_finite() or value < 0:
        raise ValidationError(f"{name} must be a Decimal of 0 or more")
    return value


def require_rate(value: object, name: str) -> Decimal:
    rate = require_amount(value, name)
    if rate > 1:
        raise ValidationError(f"{name} must be from 0 to 1")
    return rate
