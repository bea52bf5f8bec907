"""What every solution begins with: a look as data. These files are cell code, and run only in the sandbox."""

import json
import re

# ruff: noqa: F821
STRING = r'"(?:[^"\\]|\\.)*"'
LINE = re.compile(rf"( *)(e\d+) ([a-z]+)(?:: (.*)|(?: ({STRING}))?(?: = ({STRING}))?(.*))")
PLACE = re.compile(r"(.*) at (-?[\d.]+),(-?[\d.]+) size ([\d.]+)x([\d.]+)")
COLOURS = {
    "red": "ff0000", "green": "008000", "blue": "0000ff", "aqua": "00ffff", "cyan": "00ffff", "black": "000000",
    "magenta": "ff00ff", "fuchsia": "ff00ff", "yellow": "ffff00", "olive": "808000", "lime": "00ff00",
    "white": "ffffff", "grey": "808080", "gray": "808080", "purple": "800080", "orange": "ffa500", "pink": "ffc0cb",
    "silver": "c0c0c0", "maroon": "800000", "teal": "008080", "navy": "000080",
}  # fmt: skip


def parsed(line):
    placed = PLACE.fullmatch(line)
    x, y, width, height = [float(it) for it in placed.groups()[1:]] if placed else [0, 0, 0, 0]
    indent, ref, role, text, name, value, rest = LINE.fullmatch(placed.group(1) if placed else line).groups()
    rgb = re.findall(r"rgb\((\d+), (\d+), (\d+)\)", line)
    return {
        "depth": len(indent),
        "ref": ref,
        "role": role,
        "name": text or json.loads(name or '""'),
        "value": json.loads(value or '""'),
        "rest": rest or "",
        "colour": "".join([f"{int(it):02x}" for it in rgb[0]]) if rgb else "",
        "left": x,
        "top": y,
        "width": width,
        "height": height,
        "x": x + width / 2,
        "y": y + height / 2,
    }


def seen(*roles, detail=False):
    """The lines of a look that have one of the roles, or all of them, without the page's own score board."""
    lines = re.sub(r"\n *\.\.\. ", " ", web_look(detail=detail)).splitlines()
    found = [parsed(line) for line in lines if re.match(r" *e\d+ ", line)]
    board = [at for at, it in enumerate(found) if it["role"] == "canvas" and found[at + 1]["name"].startswith("Last")]
    own = found[: board[0]] + found[board[0] + 5 :] if board else found
    return [it for it in own if it["role"] in roles or not roles]


def names(*roles):
    return [it["name"] for it in seen(*roles)]


def refs(*roles):
    return [it["ref"] for it in seen(*roles)]


def asked(pattern):
    """The groups of the instruction."""
    return re.search(pattern, "\n".join(names("text"))).groups()


def named(name, *roles):
    return [it["ref"] for it in seen(*roles) if it["name"] == name]


def begin(url):
    web_open(url)
    web_click("START")


def submit():
    web_click("Submit")
