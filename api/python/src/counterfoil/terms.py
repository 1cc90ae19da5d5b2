"""Amounts and times, as messages write them."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import datetime, timezone
from decimal import Decimal

Amount = str | tuple[str | int | Decimal, str] | Mapping[str, str | int | Decimal]
Time = str | datetime


def written_amount(amount: Amount) -> dict[str, str]:
    """From `"1250.50 CHF"`, `(Decimal("1250.50"), "CHF")`, or the object itself."""
    parts: list[object] = [amount]
    if isinstance(amount, Mapping):
        parts = [amount.get("value"), amount.get("currency")]
    elif isinstance(amount, str | tuple):
        parts = list(amount.split() if isinstance(amount, str) else amount)
    if any(isinstance(it, float) for it in parts):
        raise TypeError('an amount is never a float, which may be rounded: write "1250.50 CHF"')
    match parts:
        case [str(value), str(currency)]:
            return {"value": value, "currency": currency}
        case [int() | Decimal() as number, str(currency)] if not isinstance(number, bool):
            return {"value": f"{Decimal(number):f}", "currency": currency}
    raise ValueError(f'an amount has a value and a currency, as in "1250.50 CHF": {amount!r}')


def written_time(time: Time) -> str:
    """RFC 3339, in UTC and to the millisecond. A string is left as it is."""
    if isinstance(time, str):
        return time
    if time.utcoffset() is None:
        raise ValueError(f"{time} has no time zone, so the parties may read it differently")
    text = time.astimezone(timezone.utc).isoformat(timespec="milliseconds")
    return text.removesuffix("+00:00").removesuffix(".000") + "Z"
