"""Items, rules and numbers as text that is safe to show."""

from collections.abc import Callable, Iterable, Mapping

from streammine.model import Rule, join_items

_STYLES = {"count": ",", "support": ".2%", "confidence": ".1%", "chi_squared": ",.1f", "leverage": ".4f"}
_STYLES |= dict.fromkeys(["lift", "adjusted_lift", "conviction"], ",.2f")
_STYLES |= {"customers": ",", "amount": ",.2f", "value": ",.2f"}
_STYLES |= dict.fromkeys(["expected", "expected_customers"], ",.1f")


def _as_in_python(char: str) -> str:
    return char.encode("unicode_escape").decode()


def printable(text: str, spell: Callable[[str], str] = _as_in_python) -> str:
    """Spell out whatever a terminal or a log would obey or hide: control codes, line breaks, bidi overrides."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else spell(char) for char in text)


def counted(number: int, noun: str) -> str:
    """`1 rule`, or `1,200 rules`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def figure(name: str, value: float) -> str:
    """A count or a measure, to the digits that are worth reading."""
    return format(value, _STYLES.get(name, ".3f"))


def side(items: Iterable[str], names: Mapping[str, str] | None = None) -> str:
    """An itemset or one side of a rule, by the display names of those items that have one."""
    return printable(join_items([names.get(item, item) for item in items] if names else items))


def rule_text(rule: Rule) -> str:
    """`tea + bun => jam`, by display names where the rule has them."""
    return f"{side(rule.antecedent_names or rule.antecedent)} => {side(rule.consequent_names or rule.consequent)}"


def segment_prefix(field: str | None, segment: str | None) -> str:
    """What a heading starts with to name its segment, such as `store 12: `. It is empty if there is none."""
    return "" if segment is None else printable(f"{field} {segment}: ")
