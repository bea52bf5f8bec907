"""Apps of several steps"""

from benchmarks.browser.solutions.common import asked, names, refs, seen, submit

# ruff: noqa: F821


def groups(starts):
    """The lines of a look, split before each for which `starts` is true."""
    found = []
    for it in seen()[1:]:
        if starts(it):
            found.append([])
        if found:
            found[-1].append(it)
    return found


def first(lines, name):
    found = [it["ref"] for it in lines if it["name"] == name]
    return found[0]


def forward(sender, to):
    web_click(opened(sender))
    web_click("Forward")
    web_type("to", to)
    web_click("send forward")


def opened(sender):
    found = [it["ref"] for it in seen("clickable") if it["name"].startswith(f"{sender} ")]
    return found[0]


def email_inbox():
    """email-inbox-delete email-inbox-forward email-inbox-important email-inbox-noscroll email-inbox-reply
    email-inbox-star-reply"""
    sender, rest = asked(r"Find the email by (.*?) and (.*)")
    if rest.startswith("forward"):
        return forward(sender, rest.split("email to ")[1].rstrip("."))
    web_click(opened(sender))
    if rest.startswith("reply"):
        web_click("Reply")
        web_type("textbox", rest.split('"')[1])
        return web_click("send reply")
    return web_click("delete" if "trash" in rest else "star")


def posts(user):
    found = groups(lambda it: it["role"] == "text" and " @" in it["name"])
    return [it for it in found if it[0]["name"].endswith(f" {user}")]


def social_media():
    user, action = asked(r'user (\S+), click on the "(.*)"')
    post = posts(user)[0]
    if action in ("Reply", "Retweet", "Like"):
        return web_click(first(post, action.lower()))
    web_click(first(post, "more"))
    return web_click(first(seen(), f"{action} {user}" if action in ("Mute", "Block") else action))


def social_media_all():
    """social-media-some"""
    action, count, user = asked(r'"(.*)" button on (\w+) posts? by (\S+)')
    for post in posts(user)[: 99 if count == "all" else int(count)]:
        web_click(first(post, action.lower()))
    submit()


def search_engine():
    words, place = asked(r'enter "(.*?)".*click the (\d+)')
    web_type("textbox", words)
    web_click("Search")
    if int(place) > 3:
        web_click(f'link "{(int(place) + 2) // 3}"')
    web_click(refs("link")[(int(place) - 1) % 3])


def phone_book():
    person, kind = asked(r"Find (.*) in the contact book and click on their (\w+)")
    for _ in range(5):
        if names("heading") == [person]:
            break
        web_click(">")
    web_click(refs("clickable")[["phone", "email", "address"].index(kind)])


def order_food():
    listed, count, kind = asked(r"Order one of each item: (.*)|Order (\d+) items that are (.*)")
    if listed:
        wanted = listed.split(", ")
    else:
        dishes = groups(lambda it: it["role"] == "text" and len(it["name"]) > 3)
        wanted = [it[0]["name"] for it in dishes if kind in [each["name"] for each in it]][:1] * int(count)
    for dish in wanted:
        web_click(f"+ near {dish.strip()}")
    web_click("Order!")
