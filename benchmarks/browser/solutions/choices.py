"""Check boxes, radios, selects and multi-selects"""

from benchmarks.browser.solutions.common import asked, named, refs, submit

# ruff: noqa: F821


def click_checkboxes():
    """click-checkboxes-large click-checkboxes-transfer"""
    [wanted] = asked(r"Select (.*) and click Submit")
    for name in [] if wanted == "nothing" else wanted.split(", "):
        web_click(f'checkbox "{name}"')
    submit()


def click_option():
    web_click(named(asked(r"Select (.*) and click Submit")[0], "radio")[0])
    submit()


def choose_list():
    web_select("combobox", asked(r"Select (.*) from the list")[0])
    submit()


def click_scroll_list():
    web_select("listbox", asked(r"Select (.*) from the scroll list")[0].split(", "))
    submit()


def form_sequence_2():
    radio, number, box = asked(r'the (\d)\w+ radio button and enter the number "(.*)" into the (\d)')
    web_click(refs("radio")[int(radio) - 1])
    web_type(refs("textbox")[int(box) - 1], number)
    submit()


def form_sequence_3():
    option, button = asked(r'Choose (.*) from the dropdown, then click the button labeled "(.*)"')
    web_select(refs("clickable")[0], option)
    web_click(button)
