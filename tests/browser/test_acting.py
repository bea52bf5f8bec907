import asyncio
import re

import pytest

from tests.browser.driver import Doubted, Refused
from tests.browser.sites import dropped, slowly

pytestmark = pytest.mark.asyncio(loop_scope="module")

SAY = "<p id=said>Nothing</p><script>const say = (it) => { said.textContent = it }</script>"


def outcome(report):
    return report["status"], report["why"]


def ref(text, label):
    return re.search(rf"(e\d+) {re.escape(label)}", text)[1]


async def test_a_form_is_filled_in_and_sent(visit, site):
    tab = await visit(
        """<form method=post action=/save><label>Name: <input name=name value=Old></label><label>Due <input type=date name=due></label>
        <label>Notes <textarea name=notes></textarea></label><label>Amount <input type=number name=amount step=any></label>
        <label>Stage <select name=stage><option value=o>Open<option value=w>Won</select></label>
        <select multiple name=tag aria-label=Tags><option>a<option>b<option>c</select>
        <label><input type=checkbox name=hot style=display:none><span>Hot</span></label><button>Save</button></form>"""
    )
    text = "Zoë  ß 漢字 🙂"
    for call in (
        tab.type("name", text),
        tab.type("Due", "2026-03-04"),
        tab.type("Notes", "One\nTwo"),
        tab.type("Amount", 12.5),
        tab.select("Stage", "won"),
        tab.select("Tags", ["c"]),
        tab.click("Hot"),
    ):
        assert (report := await call)["status"] == "verified", report
    assert re.fullmatch(r'~ e\d+ checkbox "Hot" \[checked\]', report["changes"])
    saved = await tab.click("Save")
    assert outcome(saved) == ("verified", "The page has loaded.") and 'heading "Thank you"' in saved["changes"]
    due = {"due": "2026-03-04", "notes": "One\r\nTwo", "amount": "12.5", "stage": "w", "tag": "c", "hot": "on"}
    assert site.posts == [{"name": text} | due]


async def test_what_shows_no_effect_is_unverified_though_a_clock_ticks(visit):
    tab = await visit(
        """<button>Idle</button><p id=clock></p><p id=count></p><script>let n = 0;
        setInterval(() => { clock.textContent = `12:${10 + n % 50}`; count.textContent = `Seen by ${n++}` }, 30)</script>"""
    )
    await asyncio.sleep(0.2)
    assert (await tab.click("Idle"))["status"] == "unverified"


async def test_what_the_page_undoes_or_refuses_has_failed(visit, site):
    site.pages["/no"] = lambda it: it.send("No", 422)
    tab = await visit(
        """<input aria-label=Code maxlength=3><label><input type=checkbox onclick="return false"> Agree</label>
        <input aria-label=Phone oninput="this.value = this.value.replace(/^(\\d{3})(\\d)/, '$1-$2')">
        <form method=post><input aria-label=Email required type=email><button>Join</button></form>
        <button onclick="fetch('/no', {method: 'POST'})">Ask</button><input type=date aria-label=Day>"""
    )
    assert outcome(await tab.type("Code", "12345")) == ("failed", "It holds '123'.")
    assert outcome(await tab.type("Phone", "5551234")) == ("verified", "It holds the text, as '555-1234'.")
    assert outcome(await tab.click("Agree")) == ("failed", "It is still unchecked.")
    for report in (await tab.click("Join"), await tab.type("Email", "nobody", submit=True)):
        assert report["status"] == "failed" and report["why"].startswith("The form was not sent. Email: Please")
    assert outcome(await tab.click("Ask")) == ("failed", "The site answered 422.")
    with pytest.raises(Refused, match="Write it as 2026-01-31"):
        await tab.type("Day", "4 March")


async def test_an_action_waits_for_the_request_that_it_sets_off(visit, site):
    site.pages["/slow"] = slowly(0.8, "Saved at last")
    tab = await visit(f"""{SAY}<button onclick="fetch('/slow').then(it => it.text()).then(say)">Save</button>""")
    assert re.fullmatch(r"~ e\d+ text: Saved at last", (await tab.click("Save"))["changes"])


async def test_a_reference_is_stale_once_its_element_is_gone_renamed_or_another_record_s(visit):
    tab = await visit(
        """<button onclick="a.remove(); b.textContent = 'Destroy'; who.textContent = 'Bo'">Change</button>
        <button id=a>First</button><button id=b>Second</button><table><tr><td id=who>Al<td><button>Fire</button></table>"""
    )
    look = await tab.look()
    await tab.click("Change")
    with pytest.raises(Refused, match=r'\(button "First"\) is stale: it is no longer there. Look again') as raised:
        await tab.click(ref(look, 'button "First"'))
    assert raised.value.type == "LookupError"
    with pytest.raises(Refused, match='is stale: it is now in "Bo"'):
        await tab.click(ref(look, 'button "Fire"'))
    with pytest.raises(Refused, match=r'is stale: it is now button "Destroy"'):
        await tab.click(ref(look, 'button "Second"'))
    with pytest.raises(Refused, match="e999 is from no look at this page"):
        await tab.click("e999")
    await tab.open("/")
    with pytest.raises(Refused, match="is stale"):
        await tab.click(ref(look, 'button "Change"'))


async def test_an_ambiguous_or_unknown_name_lists_what_may_be_meant(visit):
    row = "<li>{0} <button onclick=\"say('{0}')\">Edit</button>"
    tab = await visit(f"{SAY}<ul>{row.format('Acme')}{row.format('Bolt')}<li>Cork</ul><button>Save draft</button>")
    with pytest.raises(Refused, match=r'"Edit" is ambiguous: 2 elements fit.* in "Acme"; .* in "Bolt"') as raised:
        await tab.click("Edit")
    report = await tab.click(re.findall(r"e\d+", str(raised.value))[1])
    assert "text: Bolt" in report["changes"] and report["target"] == 'button "Edit" near Bolt'
    with pytest.raises(Refused, match=r'Nothing here is named "Save". Did you mean .* button "Save draft"'):
        await tab.click("Save")
    with pytest.raises(Refused, match="Nothing here is named"):
        await tab.click("Edit near Cork")


async def test_a_covered_or_disabled_element_is_not_clicked(visit):
    tab = await visit(
        f"""{SAY}<button onclick="say('Hit')">Go</button><button disabled>Off</button>
        <div style="position:fixed;inset:0;background:#0008">We use cookies <button onclick="this.parentNode.remove()">Fine</button></div>"""
    )
    with pytest.raises(Refused, match=r'button "Go" is covered by "We use cookies Fine". Close or dismiss that first'):
        await tab.click("Go")
    await tab.click("Fine")
    with pytest.raises(Refused, match="is disabled"):
        await tab.click("Off")
    assert "Nothing" in await tab.look() and "Hit" in (await tab.click("Go"))["changes"]


async def test_a_frame_that_is_covered_from_outside_is_not_clicked(visit):
    tab = await visit("<iframe srcdoc='<button>Go</button>'></iframe><div style='position:fixed;inset:0'>Veil</div>")
    with pytest.raises(Refused, match='button "Go" is covered'):
        await tab.click("Go")


async def test_keys_hover_scroll_and_wait(visit):
    tab = await visit(
        f"""{SAY}<style>#menu a {{ display: none }} #menu:hover a {{ display: block }}</style>
        <div id=menu>Tools <a href=#x>Export</a></div><input aria-label=A onkeydown="say(event.ctrlKey + event.key)"><input aria-label=B>
        <div style="height:50px;overflow:auto" onscroll="setTimeout(say, 900, 'More came')"><p style=height:500px>Terms</div>"""
    )
    assert 'link "Export"' in (await tab.hover("Tools"))["changes"]
    assert "truek" in (await tab.press("ctrl+K", target="A"))["changes"]
    assert outcome(await tab.press("tab")) == ("verified", 'textbox "B" has the focus.')
    assert (await tab.scroll("bottom", target="Terms"))["status"] == "verified"
    assert outcome(await tab.scroll("down", target="Terms")) == ("failed", "It goes no further.")
    assert outcome(await tab.wait("more came")) == ("verified", "It is there.")
    assert outcome(await tab.wait("Terms", gone=True, seconds=0.2)) == ("failed", "After 0.2 s it is still there.")
    for key, why in (
        ("Control+V", "no clipboard"),
        ("Shift+Insert", "no clipboard"),
        ("Enter+Enter", "cannot be held"),
        ("Any", "no key"),
    ):
        with pytest.raises(Refused, match=why):
            await tab.press(key)


async def test_dragging_by_the_browser_s_own_events_and_by_the_pointer(visit):
    tab = await visit(
        f"""{SAY}<div draggable=true>Card</div><p ondragover="return false" ondrop="say('Dropped')">Done</p>
        <input type=range aria-label=Volume value=0 style=width:200px>"""
    )
    assert "Dropped" in (await tab.drag("Card", "Done"))["changes"]
    assert '"Volume" = "100"' in (await tab.drag("Volume", dx=300, x=8))["changes"]


async def test_a_list_that_the_page_draws_is_chosen_from(visit):
    tab = await visit(
        """<div role=combobox aria-label=Colour id=box onclick="list.hidden = false">None</div>
        <ul role=listbox id=list hidden onclick="box.textContent = event.target.textContent; this.hidden = true">
        <li role=option>Red<li role=option>Blue</ul><select aria-label=Size><option>S<option>M</select>"""
    )
    assert outcome(await tab.select("Colour", "blue")) == ("verified", "It is selected.")
    assert outcome(await tab.select("Colour", "Pink")) == (
        "failed",
        "It offers no option 'Pink'. Choose from: Red | Blue",
    )
    with pytest.raises(Refused, match=r"There is no option 'XL'. Choose from: S \| M"):
        await tab.select("Size", "XL")


async def test_dialogs(visit):
    tab = await visit(
        f"""{SAY}<button onclick="alert('Hello')">Greet</button><button onclick="say(confirm('Sure?'))">Ask</button>
        <button onclick="say(prompt('Name?'))">Name</button>"""
    )
    assert (await tab.click("Greet"))["changes"] == "The page said: Hello"
    assert "A dialog asks: 'Sure?'" in (await tab.click("Ask"))["changes"] and "'Sure?'" in await tab.look()
    with pytest.raises(Refused, match="Answer it with the dialog tool"):
        await tab.click("Greet")
    assert "text: false" in (await tab.dialog(accept=False))["changes"]
    await tab.click("Name")
    assert "text: Zoë" in (await tab.dialog(text="Zoë"))["changes"]
    with pytest.raises(Refused, match="No dialog is open"):
        await tab.dialog()


async def test_tabs_and_going_back(visit, site):
    site.pages["/two"] = "<title>Two</title><button onclick='window.close()'>Close</button>"
    tab = await visit("<title>One</title><a href=/two target=_blank>Pop</a> <a href=/two>Go</a>")
    assert outcome(await tab.back()) == ("failed", "There is no earlier page.")
    popped = await tab.click("Pop")
    assert "new tab" in popped["why"] and "Tab 2 of 2." in popped["changes"]
    assert [(it["title"], it["current"]) for it in await tab.tabs(switch=1)] == [("One", True), ("Two", False)]
    await tab.tabs(switch=2)
    assert outcome(await tab.click("Close")) == ("verified", "The tab has closed.")
    await tab.click("Go")
    assert (await tab.back())["url"] == f"{site.url}/"
    await tab.open("/two", new_tab=True)
    assert len(await tab.tabs(close=2)) == 1
    with pytest.raises(Refused, match="There is no tab 5"):
        await tab.tabs(switch=5)


async def test_files_go_in_and_come_out(visit, site):
    site.pages["/report"] = lambda it: it.send(b"\0\xff", Content_Disposition='attachment; filename="../Q3.bin"')
    tab = await visit(
        f"""{SAY}<input type=file id=f hidden onchange="this.files[0].text().then(say)"><button onclick="f.click()">Attach</button>
        <label>Scan <input type=file></label><a href=/report>Report</a><button>Dud</button>""",
        takes_files=True,
        seconds=4,
    )
    assert "text: Zoë" in (await tab.upload("Attach", files={"in/a.txt": "Zoë".encode()}))["changes"]
    assert '= "b.png"' in (await tab.upload("Scan", files={"b.png": b"x"}))["changes"]
    assert outcome(await tab.download("Report")) == ("verified", "It is saved.")
    assert [*tab.reply.files.values()] == [b"\0\xff"] and "/" not in next(iter(tab.reply.files))
    assert (await tab.open("/report"))["status"] == "verified" and len(tab.reply.files) == 1
    assert outcome(await tab.download("Dud")) == ("failed", "It was clicked, and no download began.")


async def test_an_action_that_leads_nowhere_again_and_again_is_called_stuck(visit):
    tab = await visit(f"""{SAY}<button>Idle</button><button onclick="say(+said.textContent + 1 || 1)">More</button>""")
    assert ["stuck" in await tab.click("More") for _ in range(4)] == [False] * 4
    assert ["stuck" in await tab.click("Idle") for _ in range(3)] == [False, False, True]


@pytest.mark.parametrize(
    ("reply", "why"),
    [(dropped, "gave no reply"), (lambda it: it.send("Oh", 502), "answered 502"), (slowly(5, ""), "no reply within")],
)
async def test_a_form_that_was_sent_and_not_answered_is_in_doubt(visit, site, reply, why):
    site.pages["/save"] = reply
    tab = await visit("<form method=post action=/save><button name=a value=1>Save</button></form>", seconds=3)
    with pytest.raises(Doubted, match=why):
        await tab.click("Save")
    assert site.posts == [{"a": "1"}]


async def test_a_click_that_hangs_the_page_is_in_doubt_and_opening_again_mends_it(visit):
    tab = await visit("<button onclick='for (;;);'>Spin</button>", seconds=2)
    with pytest.raises(Doubted, match="the page does not respond"):
        await tab.click("Spin")
    with pytest.raises(Refused, match=r"does not respond. Wait and look again, or open its URL again") as raised:
        await tab.look()
    assert raised.value.type == "TimeoutError"
    tab.seconds = 15
    assert 'button "Spin"' in (await tab.open("/"))["changes"]
