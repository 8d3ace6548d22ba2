"""How a line's net amount follows from its cells."""

from typing import Any, Literal, NamedTuple

import numpy as np

DiscountKind = Literal["of the line", "of each unit", "share", "percent"]
_HALF = 0.5 + 1e-6
"""Half a cent is rounded away from zero, though as a float it may fall just short."""
_LARGEST = 1e15


class Pricing(NamedTuple):
    """The fields that hold a line's money, and what they mean."""

    field: str
    is_per_unit: bool = False
    discount: str | None = None
    """What is still to be taken off."""
    discount_kind: DiscountKind = "of the line"
    in_minor_units: bool = False
    decimal_mark: str = "."
    currency: str | None = None
    is_asked: bool = False
    """The user named the field, and so vouches for its currency."""
    surcharge: str | None = None
    """What is still to be added, such as the prices of a dish's extras."""
    percent_off: str | None = None
    """A further discount, as a rate."""
    thousandths: str | None = None
    """Where it is filled, how much of the price's unit was sold."""
    discounted_units: str | None = None
    """How many units the discount was given for, if some may have been refunded since."""
    order_net: str | None = None
    """What the lines of the whole order come to, after a discount that is to be shared out over them."""
    order_discount: str | None = None
    """That discount, where there is no `order_net`."""

    @property
    def order_sum(self) -> str | None:
        return self.order_net or self.order_discount

    @property
    def names(self) -> list[str]:
        return list(filter(None, (self.field, self.discount, self.currency, self.order_sum, *self.rare_names)))

    @property
    def rare_names(self) -> list[str]:
        """The fields that only some vendor's JSON has."""
        return list(filter(None, (self.surcharge, self.percent_off, self.thousandths, self.discounted_units)))

    def net(self, number: Any, quantity: Any, discount: Any, hundredths: Any) -> Any:
        """Return the net amount in whole hundredths, of one line or of arrays of them. NaN stays NaN.

        Exports differ in the signs of discounts and returns, so only the sizes count, and either minus makes a return.
        `hundredths` is how many of those make one unit of the numbers.

        >>> Pricing("Price", is_per_unit=True).net(4.25, -2, -0.5, 100)
        -800.0
        """
        size = abs(number * quantity) if self.is_per_unit else abs(number)
        size = size - self._taken_off(size, abs(quantity), abs(discount))
        sign = 1 - 2 * ((number < 0) | (quantity < 0))
        raised = size * hundredths + _HALF
        rounded = np.floor(raised) if isinstance(raised, np.ndarray) else raised // 1  # NumPy's `//` is slow.
        return sign * rounded * (abs(rounded) < _LARGEST)

    def described(self) -> str:
        """Return the sum in words, such as `'Price' times the quantity, less 'Discount'`."""
        words = repr(self.field) + " in minor units" * self.in_minor_units + " times the quantity" * self.is_per_unit
        if self.surcharge:
            words += f", plus {self.surcharge!r}"
        if self.discount:
            kind = "" if self.discount_kind == "of the line" else f" ({self.discount_kind})"
            words += f", less {self.discount!r}{kind}"
        if self.order_net:
            words += f", scaled down to the order's {self.order_net!r}"
        elif self.order_discount:
            words += f", less a share of the order's {self.order_discount!r}"
        return words

    def _taken_off(self, size: Any, quantity: Any, discount: Any) -> Any:
        if self.discount_kind == "of the line":
            return discount
        if self.discount_kind == "of each unit":
            return discount * quantity
        return size * discount / (100 if self.discount_kind == "percent" else 1)
