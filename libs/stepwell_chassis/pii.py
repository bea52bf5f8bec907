"""Takes personal data that has a known shape out of text. Where it has a check digit, that must hold."""

import ipaddress
import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache

from stepwell_protocol.base import Json
from stepwell_protocol.errors import BadConfig

SETTING = "STEPWELL_REDACT_PII"

_ALONE = r"(?<![\w.+/-]){}(?![\w-]|\.\d)"
_SHAPES = {
    "email": r"(?<![\w.+%-])[\w.+%'-]{1,64}(?:@|%40)(?:[\w-]{1,63}\.){1,8}[^\W\d_]{2,24}",
    "iban": r"(?i)(?<![a-z0-9])[a-z]{2}[0-9]{2}(?:[ \xa0-]?[a-z0-9]){11,30}",
    "card": r"(?<![\w.])[2-6](?:[ \xa0-]?[0-9]){12,18}",
    "ssn": _ALONE.format(r"(?!000|666|9)[0-9]{3}-(?!00)[0-9]{2}-(?!0000)[0-9]{4}"),
    "ip": r"(?<![\w.])(?:[0-9]{1,3}\.){3}[0-9]{1,3}(?!\w|\.\d)"
    r"|(?<![\w:])(?:[0-9a-fA-F]{0,4}:){2,7}[0-9a-fA-F]{1,4}(?![\w:])",
    "phone": "|".join(
        [
            r"(?<![\w+])(?:\+|%2B)[1-9](?:[ \xa0.()-]{0,2}[0-9]){7,14}(?!\d)",
            _ALONE.format(r"(?:1[ .-])?(?:\([2-9][0-9]{2}\) ?|[2-9][0-9]{2}[ .-])[0-9]{3}[ .-][0-9]{4}"),
            _ALONE.format(r"\(?0[1-9][0-9]{0,3}\)?[ /-](?:[ -]?[0-9]){6,9}"),
        ]
    ),
}
_DATE = re.compile(r"[0-9]{2}([/-])[0-9]{2}\1[0-9]{4}")
_TELLING = re.compile(r"(?i)(?:^|[_ -])(phone|mobile|tel|telephone|fax|ssn)(?:[_ -]?(?:number|no))?$")
"""Keys whose values have no shape to go by when they are only digits."""


def is_on(env: Mapping[str, str]) -> bool:
    """A typo must not leave it off."""
    if (value := env.get(SETTING, "").strip().lower()) in ("", "false", "0", "no", "off"):
        return False
    if value not in ("true", "1", "yes", "on"):
        raise BadConfig(f"{SETTING} must be true or false. Correct it.")
    return True


def without_pii(value: Json) -> Json:
    """`value` with a label such as `[email]` in the place of each find, in its strings, keys and whole numbers."""
    if isinstance(value, str):
        for kind, shape in _patterns().items():
            value = "".join(_parts(value, kind, shape))
    elif isinstance(value, list | tuple):
        return [without_pii(item) for item in value]
    elif isinstance(value, dict):
        found: dict[Json, Json] = {}
        for key, item in value.items():
            told = isinstance(item, str | int) and re.search(r"\d{3}", str(item)) and _TELLING.search(str(key))
            # Two keys may have become the same.
            name = f"{name} {len(found) + 1}" if (name := without_pii(key)) in found else name
            found[name] = ("[ssn]" if told[1].lower() == "ssn" else "[phone]") if told else without_pii(item)
        return found
    elif isinstance(value, int) and 10**14 <= value < 10**19 and without_pii(str(value)) == "[card]":
        return "[card]"
    return value


@cache
def _patterns() -> dict[str, re.Pattern[str]]:
    return {kind: re.compile(shape) for kind, shape in _SHAPES.items()}


def _parts(text: str, kind: str, shape: re.Pattern[str]) -> Iterator[str]:
    done = at = 0
    while found := shape.search(text, at):
        # These run on into whatever follows them, such as a card's expiry, so each place to end is tried.
        ends = range(found.end(), found.start(), -1) if kind in ("iban", "card") else [found.end()]
        whole = (end for end in ends if kind not in ("iban", "card") or not text[end : end + 1].isalnum())
        if end := next((end for end in whole if _CHECKS.get(kind, bool)(text[found.start() : end])), None):
            yield from (text[done : found.start()], f"[{kind}]")
            done = end
        at = end or found.start() + 1
    yield text[done:]


def _is_iban(text: str) -> bool:
    bare = re.sub(r"\W", "", text)
    return len(bare) >= 15 and int("".join(str(int(each, 36)) for each in bare[4:] + bare[:4])) % 97 == 1


def _is_card(text: str) -> bool:
    digits = [int(each) for each in reversed(text) if each.isdigit()]
    doubled = sum(sum(divmod(2 * each, 10)) for each in digits[1::2])
    return len(digits) >= 13 and text[-1].isdigit() and (sum(digits[::2]) + doubled) % 10 == 0


def _is_ip(text: str) -> bool:
    """Those of private networks name servers, which whoever reads a log needs."""
    try:
        address = ipaddress.ip_address(text)
    except ValueError:
        return False
    return address.is_global and not address.is_reserved


_CHECKS: dict[str, Callable[[str], bool]] = {
    "iban": _is_iban,
    "card": _is_card,
    "ip": _is_ip,
    "phone": lambda text: not _DATE.match(text),
}
