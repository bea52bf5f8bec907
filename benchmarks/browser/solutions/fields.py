"""Text, password, number, date and time fields"""

import re

from benchmarks.browser.solutions.common import COLOURS, asked, names, refs, seen, submit

# ruff: noqa: F821


def answer(text):
    web_type(refs("textbox")[-1], text)
    submit()


def enter_text():
    """enter-text-dynamic"""
    answer(asked(r'"(.*)"')[0])


def enter_text_2():
    text, case = asked(r'"(.*)" in all (\w+) case')
    answer(text.upper() if case == "upper" else text.lower())


def enter_password():
    [password] = asked(r'"(.*)"')
    web_type("Password", password)
    web_type("Verify password", password)
    submit()


def enter_date():
    month, day, year = re.search(r"(\d+)/(\d+)/(\d+)", web_look()).groups()
    answer(f"{year}-{month}-{day}")


def enter_time():
    hour, minute, half = asked(r"(\d+):(\d+) ([AP])M")
    answer(f"{int(hour) % 12 + 12 * (half == 'P'):02}:{minute}")


def focus_text():
    web_click("textbox")


def focus_text_2():
    web_click(refs("textbox")[int(asked(r"the (\d)")[0]) - 1])


def copy_paste():
    short, long = sorted(seen("textbox"), key=lambda it: len(it["value"]))
    web_type(short["ref"], long["value"])
    submit()


def copy_paste_2():
    answer(seen("textbox")[int(asked(r"the (\d)")[0]) - 1]["value"])


def find_word():
    place, text = int(asked(r"the (\d+)")[0]), names("text", "textbox")[1]
    answer(re.sub(r"\W", "", text.split()[place - 1]))


def text_transform():
    answer("".join([it for it in names("text")[1:] if len(it) == 1]))


def simple_arithmetic():
    first, sign, second = re.search(r"(-?\d+) ([-+x]) (-?\d+) =", web_look()).groups()
    answer({"+": int(first) + int(second), "-": int(first) - int(second), "x": int(first) * int(second)}[sign])


def simple_algebra():
    first, sign, second, total = asked(r"(\w+) ([-+]) (\w+) = (-?\d+)")
    known = int(second if first == "x" else first)
    answer(int(total) - known if sign == "+" else int(total) + known if first == "x" else known - int(total))


def guess_number():
    low, high = 0, 9
    for _ in range(5):
        guess = (low + high) // 2
        web_type("spinbutton", guess)
        submit()
        said = web_look()
        if "START" in said:
            break
        low, high = (guess + 1, high) if "higher than" in said else (low, guess - 1)


def use_colorwheel():
    web_type("Color", COLOURS[asked(r"Select (\w+)")[0]])
    web_press("Tab")
    submit()


def use_colorwheel_2():
    web_type("Color", seen("box", detail=True)[0]["colour"])
    web_press("Tab")
    submit()


def login_user():
    user, password = asked(r'"(.*)" and the password "(.*)"')
    web_type("Username", user)
    web_type("Password", password)
    web_click("Login")


def multi_layouts():
    """multi-orderings"""
    genre, director, year = asked(r"for (.*) movies directed by (.*) from year (\d+)")
    for it in seen("textbox"):
        label = it["name"].lower()
        web_type(it["ref"], genre if "genre" in label else director if "direct" in label else year)
    web_click(refs("button", "clickable")[-1])
