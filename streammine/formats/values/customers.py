"""Who bought, in one spelling. A guest is nobody."""

GUESTS = frozenset(
    [
        *("0" * length for length in range(1, 15)),
        *("9" * length for length in range(5, 15)),
        *("-1", "-", "--", "?", "n/a", "#n/a", "na", "nan", "none", "null", "\\n", "false", "unknown", "anonymous"),
        *("guest", "guest customer", "walkin", "walk-in", "walk in", "walk-in customer", "walk in customer"),
        *("cash", "cash sale", "cash customer", "no customer", "non-member", "00000000-0000-0000-0000-000000000000"),
        *("gast", "laufkunde", "laufkundschaft", "barverkauf", "anonym", "client de passage", "client comptoir"),
        *("anonyme", "invité", "consumidor final", "público en general", "publico en general", "invitado"),
        *("umum", "misafir", "розничный покупатель", "散客", "非会员", "非会員", "ゲスト"),
    ]
)
"""What tills write where nobody is known, in lower case."""
FLOAT_ENDING = ".0"
"""A data frame that has a blank among its ids saves 17850 as 17850.0."""


def customer_of(value: object) -> str | None:
    """Return the customer in a cell or a field, or None for a guest."""
    if isinstance(value, list):
        return next(filter(None, map(customer_of, value)), None)
    if value is None or isinstance(value, dict):
        return None
    text = str(value).strip().lower().removesuffix(FLOAT_ENDING)
    return text if text and text not in GUESTS else None
