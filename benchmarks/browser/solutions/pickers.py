"""Autocomplete, date pickers, sliders and spinners"""

from benchmarks.browser.solutions.common import asked, names, refs, seen, submit

# ruff: noqa: F821
MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"]


def suggestions(field, text):
    before = refs()
    web_type(field, text)
    for _ in range(10):
        found = [it for it in seen("listitem") if it["ref"] not in before]
        if found:
            return found
        web_wait(seconds=0.2)
    return []


def pick_date(field, month, day):
    web_click(field)
    shown = MONTHS.index(asked(r"(?m)^(\w\w\w)\w* 2016$")[0]) + 1
    for _ in range(abs(int(month) - shown)):
        web_click("Next" if int(month) > shown else "Prev")
    web_click(f'link "{int(day)}"')


def slide(place, value):
    """The slider's value is the text after its handle."""
    lines = seen()
    at = [at for at, it in enumerate(lines) if it["role"] == "clickable"][place]
    steps = int(value) - int(lines[at + 1]["name"])
    if steps:
        web_press("ArrowRight" if steps > 0 else "ArrowLeft", target=lines[at]["ref"], times=abs(steps))


def use_autocomplete():
    """use-autocomplete-nodelay"""
    start, end = asked(r'starts with "(.*?)"(?: and ends with "(.*)")?')
    fitting = [it for it in suggestions("Tags", start) if it["name"].startswith(start)]
    fitting = [it for it in fitting if it["name"].endswith(end or "")]
    web_click(fitting[0]["ref"])
    submit()


def choose_date():
    """choose-date-easy choose-date-medium choose-date-nodelay"""
    month, day = asked(r"(\d+)/(\d+)/2016")
    pick_date("Date", month, day)
    submit()


def use_slider():
    slide(0, asked(r"Select (-?\d+)")[0])
    submit()


def use_slider_2():
    for place, value in enumerate(asked(r"\[(\d+),(\d+),(\d+)\]")):
        slide(place, value)
    submit()


def form_sequence():
    value, box = asked(r"Select (-?\d+) with the slider, click the (\d)")
    slide(0, value)
    web_click(refs("checkbox")[int(box) - 1])
    submit()


def use_spinner():
    value, arrows = int(asked(r"Select (-?\d+)")[0]), refs("button")
    for _ in range(abs(value)):
        web_click(arrows[0 if value > 0 else 1])
    submit()


def book_flight():
    """book-flight-nodelay"""
    best, origin, goal, month, day = asked(r"the (\w+) one-way flight from: (.*) to: (.*) on (\d+)/(\d+)/")
    for field, place in [("From", origin), ("To", goal)]:
        fitting = [it for it in suggestions(field, place) if place in it["name"]]
        web_click(fitting[0]["ref"])
    pick_date("Departure Date", month, day)
    web_click("Search")
    book(best == "cheapest", True)


def book(by_price, least):
    texts, buttons = names("text"), [it for it in seen("button") if "$" in it["name"]]
    times = [texts[at + 1].rstrip("m").split("h ") for at, it in enumerate(texts) if it == "Duration:"]
    prices = [int(it["name"].split("$")[1]) for it in buttons]
    values = prices if by_price else [int(hours) * 60 + int(minutes) for hours, minutes in times]
    web_click(buttons[values.index(min(values) if least else max(values))]["ref"])


def buy_ticket():
    [best] = asked(r"ticket with the (.*)\.")
    book("duration" not in best, "cheap" in best or "short" in best)
