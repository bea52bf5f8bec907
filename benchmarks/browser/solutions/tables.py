"""Tables and scrolling"""

import re

from benchmarks.browser.solutions.common import asked, refs, seen, submit

# ruff: noqa: F821


def facts():
    return {row["column 1"]: row["column 2"] for row in web_table()}


def read_table():
    web_type("textbox", facts()[asked(r"value of (.*) into")[0]])
    submit()


def read_table_2():
    known = facts()
    for it in seen("textbox"):
        web_type(it["ref"], known[it["name"].rstrip(":")])
    submit()


def scroll_text():
    area, field = seen("textbox")
    web_type(field["ref"], re.sub(r"\W", "", area["value"].split()[-1]))
    submit()


def scroll_text_2():
    web_scroll(asked(r"to the (\w+) of")[0], "textbox")
    submit()


def sign_agreement():
    name, button = asked(r'the name "(.*)" then press "(\w+)"|Click the cancel button')
    if name:
        web_scroll("bottom", refs("textbox")[0])
        web_type("Name", name)
    web_click(button or "Cancel")
