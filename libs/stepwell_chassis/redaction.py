"""Takes secrets out of text: those that are known, and those that look like one."""

import base64
import json
import re
import threading
from collections.abc import Iterable, Iterator, Mapping
from urllib.parse import quote, quote_plus, unquote
from weakref import WeakSet

from stepwell_protocol.base import Json

REDACTED = "[secret]"
# Shorter values turn up in ordinary data by chance, and cutting them out would corrupt it.
SHORTEST = 6
# So do these, which servers that need no key and databases on a laptop are given.
_PLACEHOLDERS = {
    *("ollama", "lm-studio", "lmstudio", "llamacpp", "litellm", "openai", "not-needed", "no-key", "placeholder"),
    *("anything", "unused", "example", "postgres", "mariadb", "password", "secret", "changeme", "default"),
}
_SECRET_NAME = re.compile(r"(?i)key|token|secret|pass|credential|auth|cookie|(^|[_-])(pat|pwd|dsn|sig|code)($|[_-])")
_SURELY_SECRET = re.compile(r"(?i)((api|access|secret|private|journal)_?key|token|secret|passw(or)?d)$")
_IN_URL = r"://[^/\s:@]*:([^/\s]+)@"
_EMBEDDED = re.compile(_IN_URL + r"|(?i:bearer) +(\S+)|(?:^|[?&;\s])([\w.-]+)(?:=|: )(?!(?i:bearer) )([^&;\s]+)")
_TOKENS = re.compile(r"\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*|\bsw_[\w-]{43}")
"""JWTs and our own API keys, which pass through a gateway without its keeping them."""

# The log is the process's, so it has to know every secret in the process.
_holders: "WeakSet[Redactor]" = WeakSet()
_held_by_any: list["Redactor"] = []
_holding = threading.RLock()


def without_secrets(text: str) -> str:
    """For a log or a trace: `text` without any secret that this process knows, or anything that looks like one."""
    with _holding:
        if not _held_by_any:
            _held_by_any.append(Redactor(known_to(_holders)))
        known = _held_by_any[0]
    return _TOKENS.sub(REDACTED, masked(known.redact(text)))


def is_secret_name(name: str) -> bool:
    """Whether a variable, header, flag or query parameter by this name is likely to hold a secret."""
    return bool(_SECRET_NAME.search(name)) and not re.search(r"(?i)(file|path|dir|url|mode|type)$|author(?!i)", name)


def ambient(env: Mapping[str, str]) -> list[str]:
    """Secrets that no config names, but that a function can read. It is wary: a wrong guess corrupts results."""
    named = [value.strip() for name, value in env.items() if _SURELY_SECRET.search(name)]
    passwords = [unquote(each) for value in env.values() for each in re.findall(_IN_URL, value)]
    return [each for each in named + passwords if len(each) >= 2 * SHORTEST and not each.startswith(("/", "file://"))]


def embedded(text: str) -> list[str]:
    """The secrets within a URL or an argument: a password, a bearer token, or a value with a telling name."""
    found = _EMBEDDED.findall(text)
    return [password or token or value for password, token, name, value in found if not name or is_secret_name(name)]


def masked(text: str) -> str:
    """`text` without the secrets that are `embedded` in it."""

    def mask(found: re.Match[str]) -> str:
        secret = found[1] or found[2] or found[4]
        return found[0] if found[3] and not is_secret_name(found[3]) else REDACTED.join(found[0].rsplit(secret, 1))

    return _EMBEDDED.sub(mask, text)


class Redactor:
    def __init__(self, known: Iterable[str] = ()) -> None:
        self._values: set[str] = set()
        self._known = list(known)

    @property
    def values(self) -> frozenset[str]:
        return frozenset(self._values)

    def note(self, name: str, value: str) -> None:
        """Redact what is secret in a variable that has been read by other means."""
        for secret in embedded(value) + [value.strip()] * is_secret_name(name):
            self.remember(secret)
            self.remember(unquote(secret))

    def remember(self, value: str) -> None:
        """Redact `value` from now on, also in the spellings that HTTP gives it."""
        if len(value) >= SHORTEST and value not in self._values and value.lower() not in _PLACEHOLDERS:
            self._values.add(value)
            self._known = _longest_first([*self._known, *_spellings(value)])
            with _holding:
                _holders.add(self)
                _held_by_any.clear()

    def forget(self, value: str) -> None:
        """For a token that has long expired, so that a long-lived process does not search for thousands."""
        self._values.discard(value)
        self._known = _longest_first(spelling for each in self._values for spelling in _spellings(each))

    def redact(self, value: Json) -> Json:
        """`value` with no known secret in any of its strings or keys, or as a whole number."""
        if not self._known:
            return value
        if isinstance(value, str):
            for known in self._known if len(value) >= len(self._known[-1]) else ():
                value = value.replace(known, REDACTED)
        elif isinstance(value, int) and 10 ** (SHORTEST - 1) <= value < 10**99 and str(value) in self._known:
            return REDACTED
        elif isinstance(value, list):
            return [self.redact(item) for item in value]
        elif isinstance(value, dict):
            return {self.redact(key): self.redact(item) for key, item in value.items()}
        return value


def known_to(all_of: Iterable[Redactor]) -> list[str]:
    return _longest_first(known for each in all_of for known in each._known)


def _spellings(value: str) -> set[str]:
    encoded = base64.b64encode(value.encode()).decode()
    return {value, quote(value, safe=""), quote_plus(value), json.dumps(value)[1:-1], encoded, *_within_base64(value)}


def _within_base64(value: str) -> Iterator[str]:
    """The characters that depend on `value` alone, for each of the three places at which it can start."""
    data = value.encode()
    # Fewer would turn up by chance in an image.
    for before in range(3 * (len(data) >= 9)):
        part = base64.b64encode(bytes(before) + data).decode()[(0, 2, 3)[before] : (before + len(data)) * 4 // 3]
        yield from (part, part.replace("+", "-").replace("/", "_"))


def _longest_first(spellings: Iterable[str]) -> list[str]:
    return sorted(set(spellings), key=len, reverse=True)
