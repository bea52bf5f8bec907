"""Tabs, collapsibles, dialogs, menus and trees"""

from benchmarks.browser.solutions.common import asked, named, names, refs, seen

# ruff: noqa: F821


def click_tab():
    web_click(asked(r"Click on (.*)\.")[0])


def click_tab_2():
    """click-tab-2-easy click-tab-2-medium click-tab-2-hard click-collapsible-2 click-collapsible-2-nodelay"""
    [link] = asked(r'"(.*)"')
    for tab in [None, *names("tab")]:
        if tab:
            web_click(f'tab "{tab}"')
        found = named(link, "clickable")
        if found:
            return web_click(found[0])
    return None


def click_collapsible():
    """click-collapsible-nodelay"""
    web_click(refs("tab")[0])
    web_click('button "Submit"')


def click_dialog():
    web_click("Close")


def click_dialog_2():
    [label] = asked(r'labeled "(.*)"')
    web_click("Close" if label == "x" else label)


def login_user_popup():
    user, password = asked(r'"(.*)" and the password "(.*)"')
    for field, text in [("Username", user), ("Password", password)]:
        web_click(field)
        if named("Cancel", "button"):
            web_click("Cancel")
        web_type(field, text)
    web_click("OK")


def click_menu():
    path = asked(r"Select (.*)")[0].split(">")
    for at, name in enumerate(path[:-1]):
        web_hover(name)
        for _ in range(10):
            if named(path[at + 1], "menuitem"):
                break
            web_wait(seconds=0.2)
    web_click(path[-1])


def click_menu_2():
    icons, label = names("img"), asked(r'the item (?:labeled "(.*)"|with)')[0]
    web_click("Menu")
    web_hover("Playback")
    web_wait("Stop")
    lines = seen("menuitem", "img", detail=True)
    pictured = [lines[at - 1]["name"] for at, it in enumerate(lines) if at and it["name"] in icons]
    web_click(f'menuitem "{label or pictured[0]}"')


def click_pie():
    """click-pie-nodelay"""
    [label] = asked(r'labeled "(.*)"')
    web_click("+")
    web_wait(seconds=1.5)
    web_click(named(label, "clickable", "text")[0])


def navigate_tree():
    [wanted] = asked(r'"(.*)"')
    opened = []
    for _ in range(9):
        found = named(wanted, "listitem", "text")
        if found:
            return web_click(found[0])
        # Only its icon tells a folder from a file.
        opened += [it["ref"] for it in seen("img", detail=True) if it["ref"] not in opened][:1]
        web_click(opened[-1])
    return None
