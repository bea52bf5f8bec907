"""The ways in which front-end libraries build their widgets, each on a small page."""

import pytest

from tests.browser.driver import Refused
from tests.browser.test_acting import SAY, outcome, ref
from tests.browser.test_looking import lines

pytestmark = pytest.mark.asyncio(loop_scope="module")

ICON = "display:inline-block;width:16px;height:16px;background:url(/{}.png)"


async def touched(tab, action, **args):
    return {each.name for each in (await tab.aim(action, **args)).touched}


async def test_a_sentence_is_no_label_and_an_icon_is_called_by_its_markup_only_where_it_has_no_words(visit):
    tab = await visit(
        f"""<p>Enter your code and press Save.</p><input name=user[oneTimeCode]>
        <button><i class="ui-icon ui-icon-disk" style="{ICON.format("sprite_256x240")}"></i>Save</button>
        <button class="MuiButtonBase-root css-1x2y" id=":r1:"><svg data-testid=ShareIcon width=9 height=9></svg></button>
        <button class="px-2 flex"><i class="fa fa-arrow-up">&#8203;</i></button>
        <style>.pick::before {{ content: "Normal" }}</style><span role=button class=pick></span>
        <div><input><div>Year</div></div>"""
    )
    assert lines(await tab.look()) == [
        "text: Enter your code and press Save.",
        'textbox "user one time code"',
        'button "Save"',
        'button "share"',
        'button "arrow up"',
        'button "Normal"',
        'textbox "Year"',
    ]


async def test_wrappers_and_doubles_get_no_line(visit):
    tab = await visit(
        """<div id=root><h1>Shop</h1><p>Welcome</p><div onclick=0><input aria-label=Name>
        <input aria-hidden=true tabindex=-1 style=opacity:0><fieldset aria-hidden=true><legend><span style=opacity:0>Name</span></legend></fieldset></div>
        <div role=tab><a href=#a>Orders</a></div><ul><li>One<li>Two</ul></div>
        <script>root.onclick = () => {}; root.__reactContainer$x = {}</script>"""
    )
    assert lines(await tab.look()) == [
        *('heading "Shop"', "text: Welcome", 'textbox "Name"', 'tab "Orders"', "text: One", "text: Two")
    ]


async def test_a_tab_is_clicked_on_its_link_and_an_icon_by_the_words_that_are_pushed_out_of_it(visit):
    tab = await visit(
        f"""{SAY}<div role=tab style=width:400px><a href=#a onclick="say('Tab')">Orders</a></div>
        <div id=back style=width:16px;text-indent:-9999px;overflow:hidden>Back</div><p id=left>In 59 seconds</p>
        <script>back.addEventListener('click', () => say('Went')); onclick = () => left.innerText = `In ${{Date.now()}} seconds`</script>"""
    )
    assert "text: Tab" in (await tab.click("Orders"))["changes"]
    assert "text: Went" in (await tab.click("Back"))["changes"]
    assert (await tab.click("Back"))["status"] == "unverified"


async def test_a_card_is_called_by_its_own_words_and_its_icons_can_be_clicked(visit):
    card = f"""<div style=cursor:pointer onclick="say('Opened')"><div>{{0}}</div><div>Hello</div>
    <span style="{ICON.format("delete")}" onclick="say('Gone {{0}}'); event.stopPropagation()"></span>
    <span style="{ICON.format("star")}"></span></div>"""
    tab = await visit(SAY + card.format("Al") + card.format("Bo"))
    assert lines(await tab.look())[1:4] == ['clickable "Al Hello"', ' clickable "delete"', ' img "star"']
    assert "Gone Bo" in (await tab.click("delete near Bo"))["changes"]


async def test_an_aim_has_a_button_s_icon_the_button_in_a_wrapper_and_where_a_drag_ends(visit):
    tab = await visit(
        f"""<button><i style="{ICON.format("delete")}"></i>Row one</button>
        <div onclick=0>Total 12 <button>Pay</button></div>
        <div draggable=true style=height:40px>Card</div><div onclick=0 style=height:40px>Destroy</div>
        <select aria-label=Action><option>None<option value=x>Archive all</select>
        <input role=combobox aria-label=Command aria-activedescendant=o><p role=option id=o>Refund</p>"""
    )
    assert "delete" in await touched(tab, "click", target="Row one")
    assert "Pay" in await touched(tab, "click", target="Total 12")
    assert "Destroy" in await touched(tab, "drag", target="Card", dy=40)
    assert "Archive all" in await touched(tab, "select", target="Action", option="x")
    assert "Refund" in await touched(tab, "press", target="Command", key="Enter")


async def test_an_aim_is_bound_to_a_time_in_a_field(visit):
    tab = await visit("<form><input type=time aria-label=At value=10:30><button>Book</button></form>")
    before = await tab.aim("click", target="Book")
    await tab.type("At", "11:30")
    assert (await tab.aim("click", target="Book")).print != before.print


async def test_an_option_that_is_covered_by_a_button_of_its_own_is_not_chosen(visit):
    tab = await visit(
        f"""{SAY}<div role=listbox aria-label=File><div role=option aria-label=Notes>
        <button style=width:100% onclick="say('Deleted')">Delete</button></div></div>"""
    )
    with pytest.raises(Refused, match='option "Notes" is more than an option'):
        await tab.select("File", "Notes")


async def test_a_control_that_comes_up_under_the_pointer_is_not_pressed(visit):
    tab = await visit(
        f"""{SAY}<style>#row {{ position: relative; width: 400px }} #row:hover button {{ display: block }}
        button {{ display: none; position: absolute; top: 0; left: 150px; width: 100px }}</style>
        <div id=row onclick="say('Opened')">Invoice<button onclick="say('Deleted'); event.stopPropagation()">Delete</button></div>"""
    )
    with pytest.raises(Refused, match="The pointer has brought up a control over"):
        await tab.click("Invoice")
    assert "Nothing" in await tab.look()
    assert "Opened" in (await tab.click("Invoice", x=20))["changes"]


async def test_the_pointer_moves_where_it_is_before_it_leaves(visit):
    """As in jQuery UI, whose menu takes the item under the pointer for the chosen one at the next move."""
    tab = await visit(
        f"""{SAY}<button onclick="addEventListener('mousemove', () => active = 'First', {{once: true}})">Open</button>
        <p onmouseenter="active = 'Second'" onclick=say(active)>Pick</p>"""
    )
    await tab.click("Open")
    assert "text: Second" in (await tab.click("Pick"))["changes"]


async def test_a_hover_a_ripple_and_the_typed_text_do_not_verify_a_click_or_an_enter(visit):
    tab = await visit(
        """<style>.like:hover { cursor: pointer } #tip { display: none } #help:hover + #tip { display: block }</style>
        <span class=like>Like</span><button id=help>Help</button><p id=tip>Tip</p><input aria-label=Find>
        <button onclick="this.innerHTML += '<div style=background:red;height:9px></div>'">Ripple</button>"""
    )
    assert 'clickable "Like"' in await tab.look()
    assert (await tab.click("Like"))["status"] == (await tab.click("Ripple"))["status"] == "unverified"
    helped = await tab.click("Help")
    assert helped["why"].startswith("Only what the pointer brings up") and "text: Tip" in helped["changes"]
    assert (await tab.type("Find", "x", submit=True))["why"].startswith("Only the text in the field")


async def test_a_field_that_changes_the_meaning_has_failed_and_one_that_hands_the_text_on_has_not(visit):
    tab = await visit(
        f"""{SAY}<input aria-label=Digits oninput="this.value = this.value.replace(/\\D/g, '')">
        <input aria-label=Code oninput="said.append(this.value); this.value = ''"><div contenteditable aria-label=Body></div>"""
    )
    assert [(await tab.type("Digits", it))["status"] for it in ("12.5", "-5", "4111 1111")] == [
        *("failed", "failed", "verified")
    ]
    assert outcome(await tab.type("Code", "ls")) == ("verified", "The page shows the text.")
    assert outcome(await tab.type("Body", "One\ntwo")) == ("verified", "It holds the text.")
    assert outcome(await tab.press("Shift+Home")) == ("verified", "The selection has 3 characters.")


async def test_an_editor_s_hidden_field_takes_the_keys_once_it_has_the_focus(visit):
    tab = await visit("<div style=height:0;overflow:hidden><textarea id=t></textarea></div><p onclick=t.focus()>x = 1")
    await tab.click("x = 1")
    assert (await tab.type("", "y"))["status"] == "verified"


async def test_a_form_that_comes_back_with_an_error_is_not_verified(visit, site):
    site.pages["/save"] = "<input aria-label=Name aria-invalid=true>"
    tab = await visit("<form method=post action=/save><input aria-label=Name><button>Save</button></form>")
    assert outcome(await tab.click("Save")) == (
        "unverified",
        'The page marks textbox "Name" as invalid. Read what it says before you repeat this.',
    )


async def test_drawn_lists_that_take_several_that_search_and_that_have_no_roles(visit):
    tab = await visit(
        """<div role=combobox aria-label=Tags aria-expanded=false id=tags onclick="veil.hidden = false; this.ariaExpanded = true">a</div>
        <div id=veil hidden style=position:fixed;inset:0><ul role=listbox onclick="event.target.ariaSelected = event.target.ariaSelected != 'true'">
        <li role=option aria-selected=true>a<li role=option>b</ul></div>
        <input role=combobox aria-label=City id=city oninput="setTimeout(() => found.hidden = this.value != 'Bern', 300)">
        <p role=option id=found hidden onclick="city.value = 'Bern, CH'; this.hidden = true">Bern</p>
        <button id=size onclick="sizes.hidden = false">Size</button><ul id=sizes hidden onclick="size.textContent = event.target.textContent; this.hidden = true"><li>Small<li>Large</ul>
        <p>Groups</p><select multiple aria-label="Groups that you can choose"><option>Staff</select>
        <script>onkeydown = (it) => { if (it.key != 'Escape') return; veil.hidden = true; tags.ariaExpanded = false;
        tags.textContent = [...veil.querySelectorAll('[aria-selected=true]')].map(it => it.textContent) }</script>"""
    )
    assert '"Tags" = "a,b" [collapsed]' in (await tab.select("Tags", ["a", "b"]))["changes"]
    for target, option in (("City", "Bern"), ("Size", "Large"), ("Groups", "Staff")):
        assert outcome(await tab.select(target, option)) == ("verified", "It is selected.")


async def test_what_keeps_a_click_away_is_named(visit):
    tab = await visit(
        """<a href=#a style=pointer-events:none>Next</a>
        <p style=position:relative><button>Go</button><span style=position:absolute;inset:0></span></p>""",
        seconds=4,
    )
    with pytest.raises(Refused, match='link "Next" takes no clicks now'):
        await tab.click("Next")
    with pytest.raises(Refused, match=r"covered by something with no words.* Press Escape"):
        await tab.click("Go")


async def test_a_grid_that_draws_only_some_rows_has_them_whole_and_in_order_and_says_so(visit):
    def rows(role, *texts):
        return "".join(f"<div role=row aria-rowindex={n}><i role={role}>{text}</i></div>" for n, text in texts)

    tab = await visit(
        f"""<div role=grid aria-rowcount=501>{rows("columnheader", (1, "Id"), (1, "Name"))}
        <div style=height:30px;overflow:auto>{rows("gridcell", (3, 8), (2, 7), (3, "Bolt"), (2, "Acme"))}</div></div>"""
    )
    assert lines(await tab.look())[:4] == [
        *("table (shows 2 of 500 rows)", " row: Id | Name [header]", " row: 7 | Acme", " row: 8 | Bolt")
    ]
    with pytest.raises(Refused, match=r"shows 2 of 500 rows at a time. Give partial=True"):
        await tab.table()
    assert await tab.table(partial=True) == [{"Id": "7", "Name": "Acme"}, {"Id": "8", "Name": "Bolt"}]
    assert (await tab.scroll("down", target="table"))["status"] == "verified"


async def test_a_row_that_has_a_head_of_its_own_is_no_header(visit):
    tab = await visit("<table><tr><td><input type=checkbox><th scope=row>Al<tr><th>Year<td><input value=1></table>")
    assert "[header]" not in await tab.look()


async def test_shapes_that_take_clicks_keep_their_form_and_colour(visit):
    tab = await visit("<svg cursor=pointer><g cursor=auto><circle r=9 cx=9 cy=9 fill=red cursor=pointer /></g></svg>")
    assert "clickable (circle) rgb(255, 0, 0) at" in await tab.look(detail=True)


async def test_an_icon_is_clicked_on_a_stroke_that_has_no_box(visit):
    tab = await visit(
        f"""{SAY}<button aria-label=Less onclick="say('Less')" style=display:flex><svg width=20 height=20>
        <line x1=0 x2=20 y1=10 y2=10 stroke=black stroke-width=8 /></svg></button>"""
    )
    assert "text: Less" in (await tab.click("Less"))["changes"] and "line" not in await tab.look(detail=True)


async def test_a_point_in_a_drawing_is_hit_exactly_and_an_icon_keeps_its_name_under_the_pointer(visit):
    tab = await visit(
        f"""{SAY}<svg aria-label=Map width=100 height=100 onclick="say([event.offsetX, event.offsetY])">
        <line x1=10 y1=10 x2=90 y2=60 stroke=blue stroke-width=9 /></svg>
        <style>i:hover {{ background-image: url(/like-hover.png) !important }}</style><i style="{ICON.format("like")}"></i>"""
    )
    assert "text: 50,35" in (await tab.click("Map", x=50, y=35))["changes"]
    assert (await tab.hover("like"))["changes"] == ""


async def test_a_reference_outlasts_a_menu_that_unfolds_beside_it_and_a_card_s_button_has_a_lasting_name(visit):
    tab = await visit(
        """<ul><li><button onclick="menu.hidden ^= 1">More</button><a href=#a id=menu hidden>Export</a></ul>
        <div>Acme</div><button>Edit</button><div>Bolt</div><button>Edit</button>"""
    )
    more = ref(await tab.look(), 'button "More"')
    assert [(await tab.click(more))["status"] for _ in range(2)] == ["verified"] * 2
    assert (await tab.click("Edit near Bolt"))["target"] == 'button "Edit" near Bolt'


async def test_a_secret_that_becomes_known_is_taken_out_of_a_page_that_has_not_changed(visit):
    tab = await visit("<p>Your key is hunter2222</p>")
    tab.hidden = ("hunter2222",)
    assert lines(await tab.look()) == ["text: Your key is [secret]"]
