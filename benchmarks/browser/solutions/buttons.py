"""Buttons and links"""

from benchmarks.browser.solutions.common import asked, named, names, refs, seen, submit

# ruff: noqa: F821


def click_test():
    web_click("button")


def click_test_2():
    """click-test-transfer"""
    web_click(asked(r"Click button (\w+)")[0])


def click_button():
    """unicode-test"""
    web_click(named(asked(r'"(.*)"')[0], "button")[0])


def click_button_sequence():
    for name in asked(r"button (\w+), then click button (\w+)"):
        web_click(name)


def click_link():
    web_click(named(asked(r'"(.*)"')[0], "clickable")[0])


def click_widget():
    [kind] = asked(r'"(\w+)" widget')
    for it in seen():
        role = {"textbox": "textarea" if "multiline" in it["rest"] else "text", "text": ""}.get(it["role"], it["role"])
        if role == kind:
            return web_click(it["ref"])
    return None


def odd_or_even():
    lines = seen()
    for at, it in enumerate(lines):
        if it["name"] == "Odd":
            web_click(lines[at if int(lines[at + 1]["name"]) % 2 else at + 2]["ref"])
    submit()


def generate_number():
    kind, limit = asked(r"Generate an? (?:number )?(\w+)(?: than (\d+))?")
    for _ in range(100):
        web_click("Generate")
        number = int(names("text")[1])
        fits = {"less": number < int(limit or 0), "greater": number > int(limit or 0), "odd": number % 2 == 1}
        if fits.get(kind, number % 2 == 0):
            break
    submit()


def find_greatest():
    cards, values = refs("clickable"), []
    for card in cards:
        web_click(card)
        values.append(int(names("text")[1]))
    if values[-1] != max(values):
        web_click(refs("clickable")[values.index(max(values))])
    submit()
