"""Square keeps what an order takes back apart from its lines, with amounts that are positive."""

from typing import Any

SQUARE = "Square orders JSON"
RETURNS = "returns"
_AS_SOLD = {"gross_return_money": "gross_sales_money", "total_money": "total_money"}


def with_returns_as_lines(order: dict[str, Any]) -> dict[str, Any]:
    """Return the order with a line for each returned one, which sells nothing and pays its amount back."""
    returned = [line for each in _objects(order[RETURNS]) for line in _objects(each.get("return_line_items"))]
    if not returned:
        return order
    return order | {"line_items": _objects(order.get("line_items")) + list(map(_paid_back, returned))}


def _paid_back(line: dict[str, Any]) -> dict[str, Any]:
    changed: dict[str, Any] = {"quantity": 0}
    for name, as_sold in _AS_SOLD.items():
        money = line.get(name)
        if isinstance(money, dict) and isinstance(money.get("amount"), int):
            changed[as_sold] = money | {"amount": -money["amount"]}
    return line | changed


def _objects(value: Any) -> list[dict[str, Any]]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []
