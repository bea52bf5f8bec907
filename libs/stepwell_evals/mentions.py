"""Whether a text says something: whole words in any case, and numbers by their value."""

import json
import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal

from stepwell_protocol.base import Json

_SMALL = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_SPELLED = {word: n for n, word in enumerate(f"{_SMALL} seventeen eighteen nineteen".split())}
_SPELLED |= {word: n * 10 for n, word in enumerate(_TENS.split(), 2)}
_POWERS = {"hundred": 2, "k": 3, "thousand": 3, "m": 6, "million": 6, "b": 9, "bn": 9, "billion": 9}
# Scripts without spaces, in which a word may start at any character.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_LETTER = rf"[^\W_{_UNSPACED}]"
_TOKEN = re.compile(
    rf"""
      (?P<date> \d{{4}}-\d\d-\d\d | \d\d?[/.]\d\d?[/.]\d{{4}}\b | \d\d?(?::\d\d)+ )
    | (?P<minus> (?<![\w-]) [-\u2212] [$€£¥]? )?
      (?: (?P<grouped> [1-9]\d{{0,2}} (?: (?P<mark>[,'\u2019\ ]) \d{{3}} (?:(?P=mark)\d{{3}})* | (?:,\d\d)+,\d{{3}} )
                     | [1-9]\d{{0,2}} (?: (?:\.\d{{3}}){{2,}} | \.\d{{3}}(?=,\d) ) )
          (?: [.,](?P<fraction>\d+) )?
        | (?P<comma> (?<!\d,) \d+,\d\d? ) (?!,?\d)
        | (?P<plain> \d+(?:\.\d+)?(?:e[-+]\d\d)? | (?<![\w.])\.\d+ )
        | (?P<spelled> (?:{_TENS.replace(" ", "|")})[-\ ](?:{"|".join(_SMALL.split()[1:10])}) | {"|".join(_SPELLED)} )\b
      ) (?! \.?\d | [a-z]+\d )
      (?: (?P<scale> \ ?(?:hundred|thousand|million|billion|bn) | [kmb] )\b )?
    | \d+(?:\.\d+){{2,}} | {_LETTER}+ (?:_{_LETTER}+)* | [{_UNSPACED}]
    """,
    re.VERBOSE,
)


def mentions(value: Json, phrase: str) -> bool:
    """A `*` at the phrase's end stands for the rest of a word."""
    text = "\n".join(_texts(value))
    found, wanted = [*_tokens(text)], [*_tokens(phrase)]
    if not wanted:
        return phrase in text
    stems = [False] * (len(wanted) - 1) + [phrase.endswith("*")]
    starts = range(len(found) - len(wanted) + 1)
    return any(all(map(_same, found[at : at + len(wanted)], wanted, stems)) for at in starts)


def numbers(value: Json) -> list[str]:
    """Those that it writes in digits, as it writes them."""
    found = _TOKEN.finditer("\n".join(_texts(value)))
    return [*dict.fromkeys(each[0] for each in found if each["grouped"] or each["comma"] or each["plain"])]


def _texts(value: Json) -> Iterator[str]:
    if isinstance(value, dict | list | tuple):
        for item in value.items() if isinstance(value, dict) else value:
            yield from _texts(item)
    elif value is not None:
        yield value if isinstance(value, str) else json.dumps(value)


def _tokens(text: str) -> Iterator[str | Decimal]:
    for token in _TOKEN.finditer(unicodedata.normalize("NFKC", text).casefold()):
        if token["grouped"]:
            digits = re.sub(r"\D", "", token["grouped"]) + f".{token['fraction'] or ''}"
        elif token["spelled"]:
            digits = str(sum(_SPELLED[word] for word in re.split("[- ]", token["spelled"])))
        elif not (digits := token["plain"] or (token["comma"] or "").replace(",", ".")):
            yield token[0]
            continue
        sign, figures, exponent = Decimal("-" * bool(token["minus"]) + digits).as_tuple()
        yield Decimal((sign, figures, int(exponent) + _POWERS.get((token["scale"] or "").strip(), 0)))


def _same(found: str | Decimal, wanted: str | Decimal, stem: bool) -> bool:
    if isinstance(found, Decimal) and isinstance(wanted, Decimal):
        # 33.3 is met by 33.333, and a whole number only by itself, give or take a float's error.
        places = -int(wanted.as_tuple().exponent)
        return abs(found - wanted) <= Decimal("0.5").scaleb(-places if places > 0 else -6)
    return found == wanted or (stem and isinstance(found, str) and found.startswith(str(wanted)))
