"""The builder's and the admin's forms, in a browser."""

import pytest
from playwright.sync_api import expect

from tests.console.browser import needs_chromium, tab
from tests.outside import cell
from tests.platform.conftest import ok
from tests.servers import Single

pytestmark = [needs_chromium, pytest.mark.xdist_group("workbench")]


@pytest.fixture
def server(single):
    return single


def fill(page, opener, button, **values):
    page.get_by_role("button", name=opener).first.click()
    dialog = page.locator("dialog[open]")
    for name, value in values.items():
        field = dialog.locator(f'[name="{name.replace("__", ".")}"]:enabled').first
        if isinstance(value, dict):
            field.set_input_files({"mimeType": "text/plain"} | value)
        else:
            field.select_option(value) if field.evaluate("it => it.tagName") == "SELECT" else field.fill(value)
    dialog.get_by_role("button", name=button, exact=True).click()
    expect(dialog).to_have_count(0)


def confirm(page, name):
    page.get_by_role("button", name=name).first.click()
    page.locator("#confirm [value=yes]").click()


def draft(tenant):
    return ok(tenant.builder.get("/v1/agents/bank/draft"))


def test_a_form_changes_only_its_own_keys_and_overwrites_nobody_unasked(visit, tenant):
    tenant.publish(memory={"tokens": 900}, Budget={"TOKENS": 5}, instructions="\nKeep\r\nthis")
    page = visit(tenant.builder, "/agents/bank")
    page.get_by_label("Tokens").fill("")
    page.get_by_label("Dollars").fill(".5")
    page.get_by_label("Mode", exact=False).last.select_option("fast")
    ok(tenant.admin.patch("/v1/agents/bank/draft", json={"description": "Theirs"}))
    page.get_by_role("button", name="Save the draft").click()
    expect(page.locator("#general .fault")).to_contain_text("Somebody has changed this")
    expect(page.get_by_label("Description")).to_have_value("Theirs")
    assert "mode" not in draft(tenant)
    page.get_by_role("button", name="Save the draft").click()
    expect(page.get_by_text("The draft is saved")).to_be_visible()
    kept = {"memory": {"tokens": 900}, "instructions": "\nKeep\r\nthis", "description": "Theirs"}
    assert draft(tenant) == tenant.config | kept | {"budget": {"usd": 0.5}, "mode": "fast"}


def test_yaml_reads_back_as_it_was_and_a_fault_keeps_the_text(visit, tenant):
    tenant.publish(description="1e3", instructions="no: yes\n  é\n", trusted_values=["007", "0o7", "null", "on"])
    before, page = draft(tenant), visit(tenant.builder, "/agents/bank/yaml")
    text = page.get_by_label("The whole draft").input_value()
    page.get_by_label("The whole draft").fill(f"{text}mod: fast")
    page.get_by_role("button", name="Save the draft").click()
    expect(page.locator("#yaml .fault")).to_contain_text("mode")
    expect(page.get_by_label("The whole draft")).to_have_value(f"{text}mod: fast")
    page.get_by_label("The whole draft").fill(f"{text}mode: fast")
    page.get_by_role("button", name="Save the draft").click()
    expect(page.get_by_text("The draft is saved")).to_be_visible()
    assert draft(tenant) == before | {"mode": "fast"}


def test_each_kind_of_policy_and_a_skill(visit, tenant):
    tenant.publish()
    page, tasks = visit(tenant.builder, "/agents/bank/policies"), {"triggers__natural_language": "Refund, please\nPay"}
    for kind, values in {
        "tool_approval": {"required_tools": "bank_pay, bank_deposit", "condition": "body.amount > 5"},
        "intent_guard": tasks | {"response": "No."},
        "playbook": tasks | {"content": "Look first."},
        "tool_guide": {"target_tools": "bank_*", "content": "In cents."},
        "output_formatter": {"format_config": "Be brief."},
    }.items():
        fill(page, "Add a policy", "Add", type=kind, name=kind, **values)
        expect(page.locator(".list > li").last).to_contain_text(kind)
    fill(page, "Upload", "Upload", files={"name": "a.yaml", "buffer": b"type: tool_approval\nrequired_tools: '*'"})
    expect(page.locator(".list > li")).to_have_count(6)
    before = draft(tenant)["policies"]
    assert before[1]["triggers"][0]["value"] == ["Refund, please", "Pay"]
    text = page.locator("#edit-2 textarea").input_value()
    fill(page, "Edit intent_guard", "Save", policy=text.replace("enabled: true", "enabled: false"))
    expect(page.get_by_text("Off", exact=True)).to_be_visible()
    confirm(page, "Remove playbook")
    expect(page.locator(".list > li")).to_have_count(5)
    page.goto("/agents/bank/skills")
    for name in ("one", "two"):
        fill(page, "Add a skill", "Add", text=f"---\nname: {name}\ndescription: Does {name}\n---\nDo it.")
        expect(page.get_by_text(f"Does {name}")).to_be_visible()
    confirm(page, "Remove one")
    expect(page.get_by_text("Does one")).to_have_count(0)
    assert [each["name"] for each in draft(tenant)["skills"]] == ["two"]
    assert ok(tenant.builder.post("/v1/agents/bank/validate"))["ok"]


def test_documents_are_added_found_restricted_replaced_and_deleted(visit, tenant):
    pytest.importorskip("numpy", reason="needs the knowledge extra")
    tenant.publish()
    page, asked = visit(tenant.builder, "/knowledge"), {"agent": "bank", "query": "holiday"}
    fill(page, "Add files", "Upload", files={"name": "a b.txt", "buffer": b"You get 28 days of holiday."})
    expect(page.get_by_role("heading", name="1 document")).to_be_visible()
    fill(page, "Replace a b.txt", "Upload", files={"name": "other.txt", "buffer": b"You get 30 days of holiday now."})
    expect(page.locator("#documents")).to_contain_text("31 B")
    page.get_by_role("button", name="Who finds a b.txt").click()
    page.locator("dialog[open]").get_by_label("Builder").check()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Only builder")).to_be_visible()
    assert ok(tenant.user.post("/v1/knowledge/search", json=asked))["items"] == []
    page.goto("/knowledge?q=holiday")
    expect(page.locator("#passages")).to_contain_text("30 days")
    place = "/v1/knowledge/documents/a b.txt?agent=bank"
    ok(tenant.admin.patch(place, json={"roles": ["admin"]}))
    assert tenant.builder.patch(place, json={"roles": []}).status_code == 403
    page.goto("/knowledge")
    confirm(page, "Delete a b.txt")
    expect(page.get_by_text("No documents yet")).to_be_visible()


def test_a_run_becomes_a_case_and_two_versions_are_compared(visit, tenant):
    tenant.publish()
    tenant.publish(instructions="Guess.")
    tenant.model.says(cell("final_answer(len(bank_list_accounts()))"))
    page = visit(tenant.builder, f"/runs/{tenant.run('How many accounts?')['run_id']}")
    fill(page, "Add to the cases", "Add", tags="smoke")
    expect(page.locator("#cases")).to_contain_text("how-many-accounts")
    tenant.model.always = lambda messages: "Four." if "Guess." in messages[0]["content"] else "Three."
    page.get_by_role("button", name="Start an evaluation").click()
    page.get_by_label("Compare with").select_option("1")
    page.get_by_role("button", name="Start", exact=True).click()
    expect(page.locator("h1")).to_have_text("Version 2 against version 1")
    expect(page.locator(".facts").first).to_contain_text("Done")
    assert page.locator(".bars b").all_text_contents()[:2] == ["0%", "100%"]
    expect(page.locator("#faults")).to_contain_text("The answer lacks 3.")


def test_a_run_becomes_a_routine_which_is_run_scheduled_edited_and_deleted(visit, tenant):
    tenant.publish()
    code = (
        'def count(size: int) -> int:\n    """Counts accounts."""\n    return len(bank_list_accounts(page_size=size))'
    )
    tenant.model.says(cell("final_answer(len(bank_list_accounts(page_size=4)))"))
    page = visit(tenant.admin, f"/runs/{tenant.run('Count 4 accounts')['run_id']}")
    tenant.model.always = cell(f"{code}\n\ncount(size=4)")
    fill(page, "Save as a routine", "Save", name="count")
    page.get_by_role("button", name="Approve", exact=True).click()
    page.locator("#outcome").get_by_role("link", name="count").click()
    fill(page, "Edit count", "Save", code=f"{code} + 100")
    expect(page.locator("#outcome")).to_contain_text("as version 2")
    page.goto("/routines")
    fill(page, "Schedule count", "Schedule", cron="@yearly", args__size="2")
    expect(page.get_by_text('with {"size": 2}')).to_be_visible()
    fill(page, "Run", "Run", args__size="7")
    expect(page.locator("#outcome .prose")).to_have_text("107")
    page.goto("/routines")
    confirm(page, "Delete count")
    expect(page.get_by_text("No routines yet")).to_be_visible()


def test_notes_are_added_edited_found_and_deleted(visit, tenant):
    tenant.publish(memory=True)
    page = visit(tenant.user, "/memory")
    for text in ("I like tea", "I work in Oslo"):
        fill(page, "Add a note", "Add", text=text)
        expect(page.locator("#notes")).to_contain_text(text)
    fill(page, "Edit I like tea", "Save", text="I like coffee")
    expect(page.locator("#notes p").first).to_have_text("I like coffee")
    page.goto("/memory?q=OSLO")
    confirm(page, "Delete I work")
    expect(page.get_by_text("No note matches")).to_be_visible()
    assert [each["text"] for each in ok(tenant.user.get("/v1/memory?agent=bank"))["items"]] == ["I like coffee"]


def test_a_key_is_shown_once_signs_in_and_stops_when_it_is_revoked(browser, visit, tenant):
    page = visit(tenant.admin, "/settings")
    page.get_by_role("button", name="New key").click()
    page.locator("#new-key [name=user]").fill("grace")
    page.get_by_role("button", name="Create").click()
    expect(page.locator("#made-token")).not_to_have_value("")
    token = page.locator("#made-token").input_value()
    page.get_by_role("button", name="Done").click()
    expect(page.locator("#made-token")).to_have_value("")
    hers = tab(browser, tenant.server.url)
    hers.goto("/runs")
    hers.get_by_label("Token").fill(token)
    hers.keyboard.press("Enter")
    expect(hers.locator("h1")).to_have_text("Runs")
    assert hers.evaluate("[document.cookie, localStorage.length]") == ["", 0]
    hers.goto(f"/runs#token={tenant.server.token}")
    expect(hers.locator("#confirm")).to_contain_text("You are signed in as grace")
    hers.get_by_role("button", name="Cancel").click()
    confirm(page, "Revoke the key of grace")
    expect(page.get_by_text("The key is revoked")).to_be_visible()
    hers.reload()
    expect(hers.locator("h1")).to_have_text("Sign in")
    hers.context.close()


def test_the_api_s_reference_takes_a_token_from_its_address(browser, tenant):
    page = tab(browser, tenant.server.url)
    page.goto(f"/docs#token={tenant.server.key(tenant.name, 'ada', 'user')}")
    for button in (".opblock-summary-control", ".try-out__btn", ".execute"):
        page.locator(f"#operations-Identity-me {button}").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"user": "ada"')
    assert "token" not in page.url
    page.context.close()


def test_the_operator_edits_an_agent_that_came_from_the_server_s_file(browser, model, bank, tmp_path):
    (tmp_path / "stepwell.yaml").write_text(f"name: filed\ntools: {{bank: {{openapi: '{bank.url}/openapi.json'}}}}")
    with Single(tmp_path, model.env) as server:
        page = tab(browser, server.url, server.token)
        page.goto("/agents/filed")
        page.get_by_label("Instructions").fill("Be brief.")
        page.get_by_role("button", name="Permit its hosts").click()
        expect(page.locator("#from-file")).to_have_count(0)
        page.get_by_role("button", name="Save the draft").click()
        expect(page.get_by_text("The draft is saved")).to_be_visible()
        model.says("Briefly.")
        page.get_by_label("Message", exact=True).fill("Hello")
        page.keyboard.press("Enter")
        expect(page.get_by_text("Briefly.")).to_be_visible()
        assert "Be brief." in model.prompts[0][0]["content"] and page.errors == []
        page.context.close()
