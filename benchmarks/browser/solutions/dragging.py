"""Drag and drop, and sortable lists"""

import re

from benchmarks.browser.solutions.common import COLOURS, asked, seen, submit

# ruff: noqa: F821
WAYS = {"left": (-15, 0), "right": (15, 0), "up": (0, -15), "down": (0, 15)}
FORMS = {"rectangles": "(rect)", "circles": "(circle)", "triangles": "(polygon)"}


def items():
    return [it for it in seen("text", "listitem", detail=True)[1:] if re.fullmatch(r"[^ ]+( [^ ]+)?", it["name"])]


def move(lines, start, end, past=4):
    """A list makes room once the pointer is past the middle of an item."""
    dx, dy = lines[end]["left"] - lines[start]["left"], lines[end]["top"] - lines[start]["top"]
    dx, dy = [it + past if it > 0 else it - 4 if it else 0 for it in (dx, dy)]
    web_drag(lines[start]["ref"], x=2, dx=dx, dy=dy)


def drag_box():
    web_drag("s", "L")
    submit()


def drag_circle():
    """drag-single-shape"""
    dx, dy = WAYS[asked(r"(\w+) then press")[0]]
    web_drag(seen("circle", "rect", "polygon", "clickable", detail=True)[0]["ref"], dx=dx, dy=dy)
    submit()


def drag_items():
    name, where = asked(r"Drag (.*?) ((?:to the|up|down).*)")
    lines = items()
    start = [it["name"] for it in lines].index(name)
    ends = {"top": 0, "bottom": 4, "up": start - 1, "down": start + 1, "1st": 0, "2nd": 1, "3rd": 2, "4th": 3, "5th": 4}
    move(lines, start, max([ends.get(word, -1) for word in re.findall(r"\w+", where)]))


def drag_items_grid():
    name, where = asked(r"Drag (.*?) ((?:to the|up|down|left|right).*)")
    lines = items()
    start = [it["name"] for it in lines].index(name)
    end = (0 if "top" in where else 6 if "bottom" in where else 3) + 1 + ("right" in where) - ("left" in where)
    steps = {"up": -3, "down": 3, "left": -1, "right": 1}
    move(lines, start, start + steps[where.split()[0]] if "by one" in where else end, 28)


def drag_sort_numbers():
    for place in range(4):
        lines = items()
        numbers = [int(it["name"]) for it in lines]
        start = numbers.index(min(numbers[place:]), place)
        if start != place:
            move(lines, start, place)
    submit()


def drag_shapes():
    """drag-shapes-2"""
    [kind] = asked(r"Drag all (\w+)")
    lines = seen(detail=True)
    boxes = [it for it in lines if it["width"] > 60 and (it["role"] == "rect" or "(rect)" in it["rest"])]
    for at, it in enumerate([it for it in lines if it["role"] == "clickable" and it["width"] < 30]):
        fits = FORMS[kind] in it["rest"] if kind in FORMS else it["colour"] == COLOURS[kind]
        if fits or len(boxes) > 1:
            box = boxes[0 if fits else 1]
            web_drag(it["ref"], dx=box["x"] - it["x"] + at - 2, dy=box["y"] - it["y"])
    submit()


def resize_textarea():
    side, way = asked(r"the (\w+) is (\w+) than")
    step = 15 if way == "larger" else -15
    handles = [it for it in seen("clickable", detail=True) if "se-resize" in it["rest"]]
    web_drag(handles[0]["ref"], dx=step * (side == "width"), dy=step * (side == "height"))
    submit()
