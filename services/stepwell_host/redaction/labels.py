"""Words that say that a secret comes next, and the values that follow them."""

import re
from collections.abc import Iterator

_STRONG = (
    r"pass[ _-]?(?:word|phrase|code)|passwd|passwort|kennwort|mot de passe|contrase[ñn]a|senha|wachtwoord|l[öo]senord"
    r"|has[łl]o|parola|пароль"
)
_KEYS = (
    r"(?:api|access|secret|private|licen[sc]e|product|recovery|encryption|signing|master|account|auth)[ _-]?key"
    r"|(?:api|access|auth|refresh|session|bearer)[ _-]?token|client[ _-]?secret|(?:seed|recovery)[ _-]?phrase"
    r"|cl[ée] (?:d')?api|clave (?:de )?api|api-schl[üu]ssel"
)
_CODES = (
    r"pin(?:[ _-]?(?:code|number))?|cv[vc]2?|otp|ssn|geheimzahl|social security number|card[ _-]?number"
    r"|(?:security|verification|recovery|backup|one-time|2fa)[ _-]?code"
)
_WEAK = r"secret|token|pwd|pass|credentials?|clave|secreto|jeton"
_EASTERN = "パスワード|暗証番号|密码|密碼|口令|密钥|비밀번호"
# A strong word may end any name, as in PGPASSWORD. The others need a break before them, which may be a capital.
_LABEL = re.compile(
    rf"(?:(?P<strong>{_STRONG})|(?:(?<![^\W_])|(?-i:(?<=[a-z])(?=[A-Z])))"
    rf"(?:(?P<key>{_KEYS})|(?P<code>{_CODES})|(?P<weak>{_WEAK}|(?-i:(?<=[A-Z]_)KEY))))(?![^\W\d_])"
    rf"|(?P<eastern>{_EASTERN})",
    re.IGNORECASE,
)
_LINK = re.compile(
    r"(?:\d|[_-]\w{1,12}+| ?\([^()\n]{1,24}\)| for [^\s:]{1,60}+)?\\?[\"'”’]?\]?"  # noqa: RUF001
    r"(?:[ \t]{0,40}+(?P<sign>=>|:=|[:=：]|(?<=\S)>)|[ ](?P<verb>is|ist|est|es|was):?(?= )|(?=[ \t]))[ \t]{0,80}+",  # noqa: RUF001
    re.IGNORECASE,
)
_ABOUT = re.compile(
    r"[ _-]?(?:hint|length|policy|strength|name|count|limit|usage|type|file|path|url|expir|manager|reset|to\b|tab\b)",
    re.IGNORECASE,
)
_QUOTED = re.compile(r'\\"([^"\\\n]{0,4000}+)\\"|"((?:[^"\\\n]|\\.){0,4000}+)"|[\'“‘]([^\'”’\n]{0,4000}+)[\'”’]')  # noqa: RUF001
_WORD = re.compile(r"\S++")
_QUERY = re.compile(r"[^\s&]++")
_TAGGED = re.compile(r"[^<\n]++")
_PHRASE = re.compile(r"\S++(?: \S++)*+")
_DIGITS = re.compile(r"\d(?:[ -]?\d){2,}+(?![^\W_])")
_ALONE = re.compile(r"(?:[|>][+-]?)?\r?\n[ \t]{0,80}+(\S++)(?<!:)[ \t\r]{0,80}+(?:\n|\Z)")
_ENDS = re.compile(r"[ \t\r,;]{0,80}+(?:\n|\Z)")
_PLAIN = re.compile(r"[(\[\"'“]?(?:[^\W\d_]{1,24}+['’/-]?){1,4}+[.,;:!?)\]\"”…]{0,3}")  # noqa: RUF001
_NOTHING = {"true", "false", "null", "none", "yes", "no", "{", "[", "[secret]"}


def is_secret_label(name: str) -> bool:
    """Whether a field that is called this holds a secret."""
    return any(not _ABOUT.match(name, each.end()) for each in _LABEL.finditer(name[:200]))


def asks(text: str) -> bool:
    """Whether this ends in a label, so that its value would be beside or beneath it."""
    bare = re.sub(r" ?\([^()]{1,24}\)$", "", text[-200:].rstrip(" :=*;.：|"))  # noqa: RUF001
    return any(each.end() == len(bare) for each in _LABEL.finditer(bare))


def plain(word: str) -> bool:
    """Whether it is spelled as a word of prose is."""
    return bool(_PLAIN.fullmatch(word)) and (word.isupper() or not any(map(str.isupper, word.lstrip("([\"'“")[1:])))


def values(text: str) -> Iterator[tuple[int, int]]:
    at = 0
    while label := _LABEL.search(text, at):
        at = label.end()
        link = None if _ABOUT.match(text, at) else _LINK.match(text, at)
        span = link and _value(text, label, link)
        if span and span[0] < span[1] and text[span[0] : span[1]].lower().rstrip(",") not in _NOTHING:
            yield span
            at = span[1]


def _value(text: str, label: re.Match[str], link: re.Match[str]) -> tuple[int, int] | None:
    at, sign, before = link.end(), link["sign"], text[max(0, label.start() - 1) : label.start()]
    if (sign or link["verb"]) and (quoted := _QUOTED.match(text, at)):
        return quoted.span(quoted.lastindex or 0)
    if sign and (alone := _ALONE.match(text, at)):
        return alone.span(1)
    if label["code"] and (digits := _DIGITS.match(text, at)):
        return digits.span()
    if sign == ">":
        return tagged.span() if before != "/" and (tagged := _TAGGED.match(text, at)) else None
    if not (word := (_QUERY if before in ("?", "&") else _WORD).match(text, at, at + 200)):
        return None
    if label["weak"] in ("PWD", "pwd") and word[0].startswith("/"):
        return None
    if not sign:
        mixed = len(word[0]) >= 6 and re.search(r"\d", word[0]) and re.search("[A-Za-z]", word[0])
        tabbed = "\t" in link[0] and not (label["weak"] or label["code"] or is_secret_label(word[0]))
        wanted = (mixed and "/" not in word[0][:2]) or tabbed or (link["verb"] and not plain(word[0]))
    else:
        wanted = "=" in sign or not (label["weak"] or label["code"]) or not plain(word[0])
        wanted = wanted or _ENDS.match(text, word.end())
    if not wanted:
        return None
    # A password may have spaces in it.
    spaced = sign and (label["strong"] or "phrase" in label[0].lower()) and link[0] != "="
    whole = (_PHRASE if spaced else _QUERY if before in ("?", "&") else _WORD).match(text, at)
    return whole.span() if whole else None
