"""Rules, approvals, limits and the owner's word, in mousepad."""

import io
from datetime import datetime

import pytest
from PIL import Image

from tests.outside import cell
from tests.platform.conftest import ok, refused
from tests.servers import eventually

pytestmark = pytest.mark.xdist_group("desktop gate")


def ending(pc, run):
    return [each for each in pc.events(pc.tenant.until(run, "done")) if each["kind"] == "call.denied"]


def test_a_chord_asks_with_a_screenshot_and_for_120_s_and_is_then_pressed(pc):
    pc.publish(rules=[{"app": "Mousepad", "keys": "Control+S", "risk": "external"}])
    run = pc.run(f"{pc.opening(note := pc.file())}\npc_type('Draft')\nfinal_answer(pc_hotkey(['ctrl', 's'])['status'])")
    [asked] = run["approvals"]
    lasts = datetime.fromisoformat(asked["expires_at"]) - datetime.fromisoformat(asked["created_at"])
    assert round(lasts.total_seconds()) == 120 and note.read_text() == ""
    assert asked["reason"] == "it acts on the keys Ctrl+S in mousepad on pc; pc_hotkey is an external call"
    picture = pc.tenant.approver.get(f"/v1/approvals/{asked['id']}/screenshot")
    assert Image.open(io.BytesIO(picture.content)).size == (1280, 800)
    # Whoever decides it at this very desk takes the keyboard to do so.
    thief = pc.thief()
    pc.tenant.decide(asked)
    assert pc.tenant.until(run, "done")["answer"] == "verified"
    assert (note.read_text(), pc.text(thief)) == ("Draft", "")


def test_an_approval_lapses_and_holds_only_for_the_window_that_was_shown(pc):
    pc.publish(rules=[{"keys": "ctrl+s", "then": "ask"}])
    run = pc.run(f"{pc.opening(note := pc.file())}\npc_type('Draft')\npc_hotkey('ctrl+s')", "final_answer('Unsaved')")
    pc.publish(rules=[{"keys": "ctrl+s", "then": "ask"}], approval_seconds=1)
    pc.asked("[d.write('!'), d.flush()]")
    pc.tenant.decide(first := run["approvals"][0])
    [again] = pc.asks(run, besides=first)
    assert "the window, or the call, is not as it was when this was approved" in again["reason"]
    pc.tenant.decide(again, "deny")
    assert pc.tenant.until(run, "done") and note.read_text() == ""
    [denied] = ending(pc, pc.run("pc_look()\npc_hotkey('ctrl+s')", "final_answer('Unsaved')"))
    assert denied["rule"] == "deadline" and note.read_text() == ""


@pytest.mark.parametrize(
    "code",
    [
        "pc_type('please DROP  table x')",
        "pc_type('drop ta')\npc_type('ble')",
        "pc_type('drop tabl')\npc_hotkey('e')",
        "pc_set_value('textbox', 'drop table')",
        "pc_set_clipboard('drop table')",
        "pc_key_down('shift')\npc_hotkey('ctrl+w')",
    ],
)
def test_a_rule_denies_a_text_or_a_chord_however_it_is_put_together(pc, code):
    rules = [{"app": "mouse*", "text": "drop table", "then": "deny"}, {"keys": "shift+ctrl+w", "then": "deny"}]
    pc.publish(rules=rules)
    [denied] = ending(pc, pc.run(f"{pc.opening(pc.file())}\n{code}", "final_answer('No')"))
    assert denied["reason"].endswith("of pc forbids it") and "table" not in pc.text().lower()


@pytest.mark.parametrize(
    "press", ["pc_click('Yes')", "pc_hotkey('enter')", "pc_hotkey('alt+y')", "pc_type(' ')", "pc_click(x=X, y=Y)"]
)
def test_saying_yes_to_a_deletion_asks_however_it_is_said(pc, desktop, press):
    pc.allow(apps=["zenity"])
    question = desktop.start("zenity", "--question", "--text", "Delete all 40 invoices?", env=pc.env)
    place = "line = [it for it in pc_look(detail=True).splitlines() if '\"Yes\"' in it][0]\n"
    place += "X, Y = [float(it) + 9 for it in line.split(' at ')[1].split()[0].split(',')]"
    run = pc.run(f"pc_wait_for('invoices')\n{place}\nfinal_answer({press}['status'])")
    [asked] = run["approvals"]
    assert "Delete all 40 invoices?" in asked["reason"] and "is a delete call" in asked["reason"]
    assert question.poll() is None
    pc.tenant.decide(asked)
    assert question.wait(30) == 0 and pc.tenant.until(run, "done")["answer"] == "verified"


def test_saying_no_does_not_ask(pc, desktop):
    pc.allow(apps=["zenity"])
    question = desktop.start("zenity", "--question", "--text", "Delete all 40 invoices?", env=pc.env)
    assert pc.does("pc_wait_for('invoices')\npc_click('No')['why']") == 'The dialog "Question" has closed.'
    assert question.wait(30) == 1


def test_a_command_asks_unless_the_config_says_otherwise_and_then_rules_still_hold(pc):
    pc.allow(profile="hybrid")
    pc.publish(shell=True)
    run = pc.run("final_answer(pc_shell('echo one')['output'])")
    pc.tenant.decide(run["approvals"][0])
    assert pc.tenant.until(run, "done")["answer"] == "one\n"
    pc.publish(shell=True, rules=[{"command": "curl *", "then": "deny"}], app={"risk": {"pc_shell": "write"}})
    assert pc.does("pc_shell('echo firm')['output']") == "firm\n"
    assert len(ending(pc, pc.run("pc_shell('cd /; curl localhost')", "final_answer('No')"))) == 1
    [asked] = pc.run(f"pc_shell('cd / && /bin/rm {(kept := pc.file())}')")["approvals"]
    assert "is a delete call" in asked["reason"] and kept.exists()


def test_a_command_that_outlasts_its_time_is_ended_and_in_doubt(pc):
    pc.allow(profile="remote_cli")
    pc.publish(shell=True, app={"risk": {"pc_shell": "write"}}, top={"limits": {"call_seconds": 1}})
    [asked] = pc.run(f"pc_shell('sleep 30; touch {pc.files}/late')")["approvals"]
    assert asked["kind"] == "in_doubt" and "too_slow: The command was ended" in asked["reason"]
    assert not [each for each in pc.launched() if "sleep" in each.name()]


def test_a_run_has_so_many_steps_and_so_long_and_may_look_after_that(pc):
    pc.publish(steps=3)
    run = pc.run(f"{pc.opening(pc.file())}\nfor each in 'abcdef':\n    pc_type(each)", "final_answer(pc_look())")
    assert [each["reason"] for each in ending(pc, run)] == ["the run has taken its 3 steps (tools.pc.desktop.steps)"]
    assert 'textbox = "ab"' in run["answer"]
    pc.publish(seconds=0.5)
    run = pc.run("pc_wait_for(seconds=0.6)\npc_type('c')", "final_answer('Over')")
    assert "its 0.5 s of acting" in ending(pc, run)[0]["reason"] and pc.text() == "ab"


def test_strict_fails_what_changes_nothing_and_going_in_circles_calls_for_a_new_plan(pc):
    pc.publish(strict=True)
    circling = "for _ in range(3):\n    last = pc_hotkey('f9')\nprint(last['status'])"
    pc.run(f"{pc.opening(pc.file())}\n{circling}", "final_answer('It failed')")
    told = pc.model.last_told
    assert "failed. Nothing on the screen has changed." in told and "led to this very screen 3 times" in told
    assert "Say in one sentence why that did not get you further, then try another way. If there is none" in told


def test_the_owner_says_who_which_agent_which_apps_and_which_keys(pc):
    pc.does(pc.opening(pc.file(text="Private")))
    for settings, call, said in [
        ({"users": ["ada"]}, "pc_look()", "runs of the user user"),
        ({"agents": ["sales"]}, "pc_clipboard()", "the agent desk"),
        ({}, "pc_launch('zenity')", "launching zenity (it allows mousepad)"),
        ({"apps": ["*"]}, "pc_launch('python3', open='script.py')", "launching python3"),
        ({"apps": ["xterm"]}, "pc_launch('xterm')", "a shell or a terminal"),
        ({}, "[pc_look(), pc_hotkey('ctrl+alt+t')]", "ctrl+alt+t, which goes to the system"),
        ({}, "[pc_look(), pc_key_down('alt'), pc_hotkey('tab')]", "alt+tab, which goes to the system"),
    ]:
        pc.allow(**settings)
        assert pc.refuses(call).startswith(f"PermissionError: not_allowed: This host does not allow {said}")
    assert "Give no options" in pc.refuses("pc_launch('mousepad', open='--version')")
    assert "for its owner alone" in pc.refuses(pc.opening(pc.home / "enrolment"))
    pc.allow(apps=["zenity"])
    assert pc.does("pc_look()").startswith("# No window is open")
    pc.allow()
    pc.publish(apps=["galculator"])
    assert pc.does("pc_look()") == "# No window is open. Launch an app: galculator."
    (pc.home / "stepwell-host.yaml").write_text("aps: [mousepad]")
    assert "Nothing is allowed until the owner corrects" in pc.refuses("pc_look()")
    assert "did you mean `apps`" in pc.until("faulty")["detail"]


def test_keys_go_to_no_other_window_than_the_one_that_the_run_was_shown(pc):
    assert "No window has been chosen" in pc.refuses("pc_type('x')")
    pc.publish(rules=[{"keys": "f9", "then": "ask"}])
    pc.allow(apps=["mousepad", "zenity"])
    caught = "try:\n    pc_type('Secret plan')\nexcept LookupError as error:\n    final_answer(str(error))"
    run = pc.run(f"{pc.opening(pc.file())}\ntry:\n    pc_hotkey('f9')\nexcept LookupError:\n    pass\n{caught}")
    pc.tidy_apps()
    thief = pc.thief()
    pc.tenant.decide(run["approvals"][0])
    assert pc.tenant.until(run, "done")["answer"].startswith("window_vanished: ") and pc.text(thief) == ""


def test_nothing_is_recorded_unless_the_config_asks_and_the_live_view_has_a_crosshair(pc):
    assert pc.frames(pc.run(f"{pc.opening(pc.file())}\npc_click('File')\nfinal_answer(pc_hotkey('escape'))")) == []
    pc.publish(record=True, rules=[{"name": "Edit", "then": "ask"}])
    run = pc.run("pc_click('Edit')\nfinal_answer(pc_look(search='Edit', detail=True))")
    live = pc.tenant.user.get(f"/v1/runs/{run['run_id']}/screen")
    assert live.headers["stepwell-screen-url"] == "desktop://pc/mousepad"
    x, y, width, height = pc.asked("next(it.box for each in d.windows() for it in d.tree(each) if it.name == 'Edit')")
    red, green, _ = Image.open(io.BytesIO(live.content)).getpixel((x + width // 2, y + height // 2 + 20))
    assert red - green > 60
    pc.tenant.decide(run["approvals"][0])
    listed = ok(pc.tenant.user.get(f"/v1/runs/{pc.tenant.until(run, 'done')['run_id']}/frames"))["items"]
    assert [each["kind"] for each in listed] == ["asked", "before", "after"]


def test_an_episode_keeps_the_way_and_not_what_was_typed(pc):
    pc.publish(top={"memory": {"facts": False, "guidelines": False}})
    pc.does(f"{pc.opening(pc.file())}\npc_type('Confidential')\npc_hotkey('ctrl+s')\npc_hotkey('f9')\n'Done'")
    [episode] = eventually(lambda: ok(pc.tenant.user.get("/v1/memory", params={"agent": "desk"}))["items"])
    assert "In mousepad: pc_launch; pc_type; pc_hotkey ctrl+s; pc_hotkey f9 (unverified)." in episode["text"]
    assert "Confidential" not in episode["text"]


def test_a_draft_names_neither_the_server_s_desktop_nor_an_endpoint_that_is_not_permitted(pc):
    for desktop, place in [
        ("local", "host"),
        ({"grounding": {"detector": {"url": "http://127.0.0.1:9"}}}, "grounding"),
    ]:
        saved = pc.tenant.builder.put("/v1/agents/other/draft", json={"tools": {"pc": {"desktop": desktop}}})
        assert refused(saved, 422).startswith(f"`tools.pc.desktop.{place}")


def test_each_agent_of_a_team_types_in_the_window_that_it_was_shown(pc):
    pc.allow(apps=["mousepad", "zenity"])
    thief = pc.thief()
    pc.publish(top={"agents": {"clerk": {"tools": {"pc": {"desktop": "pc"}}}}})
    cells = f"{pc.opening(pc.file())}\ndelegate_to_clerk('Sign')\npc_type('Boss')\nfinal_answer(1)"
    assert pc.run(cells, f"pc_focus({thief!r})\npc_type('Clerk')\nfinal_answer(2)")["answer"] == 1
    assert (pc.text(), pc.text(thief)) == ("Boss", "Clerk")


@pytest.mark.parametrize("code", ["pc_set_value('textbox', 'Mine')", "pc_wait_for(seconds=0.2)\npc_type('Mine')"])
def test_a_window_that_the_person_clicks_on_meanwhile_gets_nothing(pc, desktop, code):
    theirs = pc.file("theirs.txt", "Their work")
    desktop.start("mousepad", "--disable-server", str(theirs), env=pc.env)
    own = "each for each in d.windows() if 'theirs' in each.title"

    def after_their_click(messages):
        eventually(lambda: pc.asked(f"[d.activate(each) or d.active() == each.id {own.partition(' ')[2]}] == [True]"))
        return cell(f"{code}\nfinal_answer(pc_look())")

    eventually(lambda: pc.asked(f"bool([{own}])"))
    pc.model.says(cell(f"{pc.opening(pc.file())}\npc_focus('note.txt')"), after_their_click)
    look = pc.run()["answer"]
    assert "note.txt" in look.splitlines()[0] and 'textbox = "Mine"' in look
    assert pc.asked(f"[it.value for each in [{own}] for it in d.tree(each) if it.role == 'textbox']") == ["Their work"]


def test_once_its_window_has_closed_a_named_target_is_not_looked_for_in_another(pc):
    pc.allow(apps=["mousepad", "zenity"])
    thief = pc.thief()
    said = pc.refuses("pc_type('Salary', 'textbox')", f"{pc.opening(pc.file())}\npc_window('close')")
    assert said.startswith("LookupError: window_vanished: ") and pc.text(thief) == ""


def test_cancelling_breaks_off_the_typing(pc):
    run = pc.begin(f"{pc.opening(pc.file())}\npc_type('abcdefghi ' * 9000)")
    pc.watch_typing()
    ok(pc.tenant.user.post(f"/v1/runs/{run['run_id']}/cancel"))
    [end] = [it for it in pc.events(pc.tenant.until(run, "cancelled")) if it["kind"] == "call.finished" and it["error"]]
    assert end["error"].startswith(f"cancelled: Only the first {len(pc.text())} of 90000")


def test_a_key_comes_up_when_its_run_pauses_and_the_run_is_told(pc):
    def once_it_is_up(messages):
        eventually(lambda: not pc.holds_shift(), 10)
        return cell("pc_hotkey('a')")

    pc.model.says(cell(f"{pc.opening(pc.file())}\npc_key_down('shift')"), once_it_is_up, "Done")
    assert pc.run()["answer"] == "Done" and "shift is no longer held" in pc.model.last_told and pc.text() == ""


def test_a_secret_that_was_on_the_screen_is_not_in_a_command_s_output(pc):
    pc.allow(profile="hybrid")
    pc.publish(shell=True, app={"risk": {"pc_shell": "write"}})
    note = pc.file(text="password: Blue7Horse!\n")
    assert pc.does(f"{pc.opening(note)}\npc_shell('cut -c 11- {note}')['output']") == "[secret]\n"


def test_cancelling_ends_a_command(pc):
    pc.allow(profile="remote_cli")
    pc.publish(shell=True, app={"risk": {"pc_shell": "write"}})
    run = pc.begin("pc_shell('sleep 25; true')")
    eventually(lambda: [each for each in pc.launched() if each.name() == "sleep"])
    ok(pc.tenant.user.post(f"/v1/runs/{run['run_id']}/cancel"))
    assert "may or may not have taken effect" in pc.tenant.until(run, "cancelled")["error"] and not [*pc.launched()]
