"""Shapes, colours and coordinates"""

import math
import re

from benchmarks.browser.solutions.common import COLOURS, asked, seen, submit

# ruff: noqa: F821
FORMS = {"(rect)": "rectangle", "(circle)": "circle", "(polygon)": "triangle"}


def figures():
    """Each with the words that fit it."""
    found = []
    for it in seen("clickable", detail=True):
        forms = [name for mark, name in FORMS.items() if mark in it["rest"]]
        kinds = [forms[0], "shape"] if forms else [it["name"], "digit" if it["name"].isdigit() else "letter"]
        colours = [name for name, code in COLOURS.items() if code == it["colour"]]
        found.append((it, [*kinds, *colours, "large" if it["height"] > 15 else "small", "item"]))
    return found


def fitting(description):
    return [it for it, words in figures() if all([word in words for word in description.split()])]  # noqa: C419


def click_at(x, y):
    """The page draws its dot a little off the click, so a second one makes up for that."""
    [graphic], before = seen("graphic", detail=True), [it["ref"] for it in seen("circle", detail=True)]
    web_click(graphic["ref"], x=round(x) - graphic["left"], y=round(y) - graphic["top"])
    [dot] = [it for it in seen("circle", detail=True) if it["ref"] not in before]
    x, y = round(x + round(x) - dot["x"]), round(y + round(y) - dot["y"])
    web_click(graphic["ref"], x=x - graphic["left"], y=y - graphic["top"])
    submit()


def points():
    """The blue one, and the black ones."""
    dots = seen("circle", detail=True)
    blue = [it for it in dots if it["colour"] == COLOURS["blue"]]
    return blue[0], [it for it in dots if it not in blue]


def click_shape():
    web_click(fitting(asked(r"Click on a (.*)")[0])[0]["ref"])


def count_shape():
    web_click(f'button "{len(fitting(asked(r"How many (.*)s are there")[0]))}"')


def identify_shape():
    [(_, words)] = figures()
    web_click({"digit": "Number", "letter": "Letter"}.get(words[1], words[0].capitalize()))


def click_color():
    boxes, word = seen("box", detail=True), asked(r"Click on the(?: (\w+) colored)?")[0]
    wanted = COLOURS[word] if word else boxes[0]["colour"]
    web_click([it for it in boxes if it["colour"] == wanted][-1]["ref"])


def click_shades():
    channel = ["red", "green", "blue"].index(asked(r"shades of (\w+)")[0])
    for it in seen("box", detail=True):
        levels = [it["colour"][at : at + 2] for at in (0, 2, 4)]
        if levels[channel] == max(levels):
            web_click(it["ref"])
    submit()


def visual_addition():
    web_type("textbox", len(seen("box", detail=True)))
    submit()


def ascending_numbers():
    """The first click hides the others."""
    lines = seen("graphic", "text", "clickable", detail=True)
    area = lines[1]
    for it in sorted([it for it in lines if re.match(r"\d ", it["name"])], key=lambda it: it["name"]):
        web_click(area["ref"], x=it["x"] - area["left"], y=it["y"] - area["top"])


def grid_coordinate():
    x, y = asked(r"\((-?\d),(-?\d)\)")
    dots = sorted(seen("circle", "clickable", detail=True), key=lambda it: (it["x"], -it["y"]))
    web_click(dots[(int(x) + 2) * 5 + int(y) + 2]["ref"])


def circle_center():
    [circle] = seen("circle", detail=True)
    click_at(circle["x"], circle["y"])


def find_midpoint():
    one, other = seen("circle", detail=True)
    click_at((one["x"] + other["x"]) / 2, (one["y"] + other["y"]) / 2)


def right_angle():
    corner, [end] = points()
    along(corner, [math.atan2(end["y"] - corner["y"], end["x"] - corner["x"]) + it * math.pi / 2 for it in (1, -1)])


def bisect_angle():
    corner, ends = points()
    angles = [math.atan2(it["y"] - corner["y"], it["x"] - corner["x"]) for it in ends]
    along(corner, [math.atan2(sum([math.sin(it) for it in angles]), sum([math.cos(it) for it in angles]))])


def along(corner, angles):
    """Clicks as far from the corner as the drawing has room for."""
    [area] = seen("graphic", detail=True)
    for far in range(100, 0, -2):
        for angle in angles:
            x, y = corner["x"] + far * math.cos(angle), corner["y"] + far * math.sin(angle)
            if abs(x - area["x"]) < area["width"] / 2 - 7 and abs(y - area["y"]) < area["height"] / 2 - 7:
                return click_at(x, y)
    return None


def draw_line():
    across = 20 * (asked(r"Draw a (\w+) line")[0] == "horizontal")
    area, dot = seen("graphic", "circle", detail=True)
    x, y = dot["x"] - area["left"] - across, dot["y"] - area["top"] - 20 + across
    web_drag(area["ref"], x=x, y=y, dx=2 * across, dy=40 - 2 * across)
    submit()


def hot_cold():
    """Each reading rules out the places that are at another distance."""
    [area] = seen("box", detail=True)
    rings = {"HOT": (0, 5), "WARM": (5, 10), "COLD": (10, 40), "ICE COLD": (40, 999)}
    places = [(x, y) for x in range(3, 154, 2) for y in range(3, 124, 2)]
    for _ in range(60):
        x, y = places[len(places) // 2]
        web_hover(area["ref"], x=x, y=y)
        said = re.search(r"(?m)text: (HOT|WARM|COLD|ICE COLD)$", web_look()).group(1)
        if said == "HOT":
            return web_click(area["ref"], x=x, y=y)
        near, far = rings[said]
        places = [it for it in places if near * near <= (it[0] - x) ** 2 + (it[1] - y) ** 2 < far * far]
    return None
