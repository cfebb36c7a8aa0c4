"""Compares the bank's statement with our invoices. An entry is a reference and a sum in cents."""

from collections.abc import Sequence

Entry = tuple[str, int]


def clean_reference(reference: str) -> str:
    """Customers type references with any spacing, dashes and letter case."""
    return reference.replace(" ", "").replace("-", "").upper()


def unmatched_payments(invoices: Sequence[Entry], payments: Sequence[Entry]) -> list[int]:
    """The positions of the payments that settle no invoice. An invoice is settled only once."""
    settled = []
    unmatched = []
    for position, (reference, cents) in enumerate(payments):
        for at, (invoiced, due) in enumerate(invoices):
            same = due == cents and clean_reference(invoiced) == clean_reference(reference)
            if same and at not in settled:
                settled.append(at)
                break
        else:
            unmatched.append(position)
    return unmatched


def balance_cents(invoices: Sequence[Entry], payments: Sequence[Entry]) -> int:
    """What customers still owe in all."""
    return sum(cents for _, cents in invoices) - sum(cents for _, cents in payments)
