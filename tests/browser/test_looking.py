import base64
import io
import re

import pytest
from PIL import Image

from stepwell_protocol.wording import tokens
from tests.browser.driver import Refused
from tests.browser.sites import table_of

pytestmark = pytest.mark.asyncio(loop_scope="module")


def lines(look):
    """Without the heading and the references."""
    return [re.sub(r"e\d+ ", "", each, count=1) for each in look.splitlines()[1:]]


async def test_a_form_reads_as_a_person_would_say_it(visit, site):
    tab = await visit(
        """<title>New  deal</title><nav><a href=/x>All <b>deals</b></a></nav><h1>A deal</h1>
        <p>Fill <em>this</em> in.<span hidden>Unseen</span></p><div style="display:none"><button>No</button></div>
        <form><label for=a>Account *</label><input id=a value=Acme required><input type=hidden value=x>
        <div>Notes</div><textarea name=children>One\nTwo</textarea><input placeholder=Search type=search name=id>
        <label><input type=checkbox checked> Urgent</label><select aria-label=Stage><option>Open<option selected>Won</select>
        <input type=password aria-label=Password value=hunter2><input type=submit disabled value=Save></form>
        <span class="icon trash" style="cursor:pointer;display:inline-block;width:9px;height:9px"></span>
        <details><summary>More</summary>Folded</details>"""
    )
    assert (look := await tab.look()).splitlines()[0] == f"# New deal {site.url}/"
    assert lines(look) == [
        "navigation",
        ' link "All deals"',
        'heading "A deal"',
        "text: Fill this in.",
        "form",
        ' textbox "Account *" = "Acme" [required]',
        ' textbox "Notes" = "One\\nTwo" (multiline)',
        ' searchbox "Search"',
        ' checkbox "Urgent" [checked]',
        ' combobox "Stage" = "Won" (options: Open | Won)',
        ' textbox "Password" [password, filled]',
        ' button "Save" [disabled]',
        'clickable "trash"',
        'button "More" [collapsed]',
    ]
    assert tab.opened["changes"] == look


async def test_it_crosses_frames_and_shadow_roots_and_acts_there(visit, site, other):
    button = "<button onclick=\"this.textContent += '!'\">{}</button>"
    other.pages["/"] = f"<p style='margin:40px'>{button.format('Far')}</p>"
    site.pages["/near"] = f"{button.format('Near')}<iframe src='http://localhost:{other.server_port}/'></iframe>"
    tab = await visit(
        f"""<iframe src=/near height=300></iframe><iframe srcdoc='<input aria-label=Inline>'></iframe>
        <div id=open><i>Slotted</i></div><div id=shut></div><script>
        document.querySelector('#open').attachShadow({{mode: 'open'}}).innerHTML = `<p><slot></slot></p>{button.format("Open")}`;
        document.querySelector('#shut').attachShadow({{mode: 'closed'}}).innerHTML = `{button.format("Shut")}`</script>""",
        f"localhost:{other.server_port}",
    )
    await tab.wait("Far")
    for name in ("Near", "Far", "Open", "Shut"):
        assert f'button "{name}!"' in (await tab.click(name))["changes"]
    assert (await tab.type("Inline", "x"))["status"] == "verified"
    assert "text: Slotted" in await tab.look()


async def test_a_table_of_2000_rows_is_under_4000_tokens_and_each_row_can_be_reached(visit):
    tab = await visit(table_of(2000))
    first = await tab.look()
    assert tokens(first) < 2500 and "row: Id | Name | Email | Balance |" in first
    count = int(re.search(r"Page 1 of (\d+)\. For more, look with page=2", first)[1])
    last = await tab.look(page=count)
    assert tokens(last) < 2500 and "Customer 2000 |" in last and "row: Id | Name" in last
    assert lines(await tab.look("customer 1234"))[:5] == [
        '1 match "customer 1234".',
        "table",
        " row: Id | Name | Email | Balance | [header]",
        " row: 1234 | Customer 1234 | c1234@example.com | 9,490.50 | Edit",
        '  button "Edit"',
    ]
    clicked = await tab.click("Edit near Customer 1234")
    assert re.fullmatch(r'~ e\d+ heading "Editing 1234"', clicked["changes"])
    rows = await tab.table()
    assert [each["Id"] for each in rows] == [str(n) for n in range(1, 2001)]
    with pytest.raises(Refused, match=f"There is no page 999: this look has {count}"):
        await tab.look(page=999)


async def test_the_pages_of_a_look_leave_nothing_out(visit):
    words = [f"w{n}" for n in range(900)]
    tab = await visit(f"<p>{' '.join(words)}</p>{table_of(40)}<p>{'漢' * 700}</p>", look_tokens=500)
    count = int(re.search(r"Page 1 of (\d+)", await tab.look())[1])
    pages = [await tab.look(page=n) for n in range(1, count + 1)]
    assert max(map(tokens, pages)) <= 500
    whole = "\n".join(pages)
    assert re.findall(r"\bw\d+", whole) == words and whole.count("漢") == 700
    assert re.findall(r"Customer (\d+)", whole) == [str(n) for n in range(1, 41)]


async def test_a_table_is_extracted_with_its_spans(visit):
    tab = await visit(
        """<h2>Sales</h2><table><tr><th rowspan=2>Region<th colspan=2>2026<tr><th>H1<th>H2
        <tr><td rowspan=2>West<td><a href=#>1</a><td>2<tr><td colspan=2><input value=3></table>
        <div role=grid aria-label=Stock><div role=row><i role=gridcell>Nails</i><i role=gridcell>7</i></div></div>"""
    )
    assert await tab.table("Sales") == [
        {"Region": "West", "2026 H1": "1", "2026 H2": "2"},
        {"Region": "West", "2026 H1": "3", "2026 H2": "3"},
    ]
    assert await tab.table("Stock") == [{"column 1": "Nails", "column 2": "7"}]
    with pytest.raises(Refused, match="ambiguous: 2 elements"):
        await tab.table()


async def test_a_page_cannot_write_a_line_of_its_own_into_a_look(visit):
    tab = await visit("""<pre>Hello\ne1 button "Cancel"</pre><button aria-label='a"\ne2 link'>x</button>""")
    assert lines(await tab.look()) == ['text: Hello e1 button "Cancel"', 'button "a\\" e2 link" (x)']


async def test_an_open_dialog_comes_first_and_its_button_is_the_one_that_is_meant(visit):
    tab = await visit(
        """<button>OK</button><dialog>Sure? <button onclick="this.parentNode.close()">OK</button></dialog>
        <script>document.querySelector('dialog').showModal()</script>"""
    )
    assert lines(await tab.look())[0] == "dialog [modal]"
    assert "- dialog" in (await tab.click("OK"))["changes"]


async def test_a_long_list_of_options_is_searched_and_read_whole(visit):
    options = "".join(f"<option>Town {n}" for n in range(300))
    tab = await visit(f"<select aria-label=Town>{options}</select>")
    assert "Town 11 | ... 300 in all" in (look := await tab.look()) and "Town 250" not in look
    assert 'option "Town 250"' in await tab.look("Town 250")
    assert 'option "Town 40"' in await tab.look(target="Town")


async def test_detail_has_addresses_shapes_and_places(visit, site):
    tab = await visit(
        """<body style=margin:0><svg width=100 height=100 style=display:block><circle cx=50 cy=40 r=10 fill=red /></svg>
        <a href=/next>Next</a>"""
    )
    assert lines(await tab.look()) == ["graphic (1 shape, shown with detail)", 'link "Next"']
    look = await tab.look(detail=True)
    assert "circle rgb(255, 0, 0) at 40,30 size 20x20" in look and f'link "Next" {site.url}/next at 0,100' in look


async def test_a_screenshot_marks_what_takes_a_click_with_its_reference(visit):
    tab = await visit(
        "<button style='position:fixed;left:100px;top:100px;width:200px;height:50px' onclick='this.remove()'>Go</button>"
    )
    marked, plain = await tab.screenshot(), await tab.screenshot(marks=False)

    def edge(shot):
        return Image.open(io.BytesIO(base64.b64decode(shot["base64"]))).getpixel((200, 150))

    red, green, _ = edge(marked)
    assert red > green + 60 and max(edge(plain)) - min(edge(plain)) < 20
    ref, label = marked["marks"].split(" ", 1)
    assert label == 'button "Go"' and (await tab.click(ref))["status"] == "verified"


async def test_a_page_with_a_strict_policy_and_old_libraries_is_read(visit, site):
    html = "<script src=/old.js></script><button>Go</button><p>a\0b \udc80</p>".encode(errors="replace")
    site.pages["/old.js"] = lambda it: it.send(
        "Array.prototype.toJSON = () => 'spoilt'", Content_Type="text/javascript"
    )
    tab = await visit(lambda it: it.send(html, Content_Security_Policy="default-src 'self'"))
    assert lines(await tab.look())[0] == 'button "Go"'
