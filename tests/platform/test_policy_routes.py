"""A draft's policies, through REST, the client and the CLI."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml

from stepwell import Client, StepwellError
from tests.platform.conftest import ok, refused

DRAFT = "/v1/agents/bank/draft/policies"
GUARD = "---\nname: No wiping\ntriggers:\n  keywords: [wipe]\n---\nI never wipe.\n"
ASK = "---\nname: Pay\n\nrequired_tools: [bank_pai]\n---\n"


def guide(name):
    return {"type": "tool_guide", "id": name, "target_tools": ["*"], "content": name}


def ids(response):
    return [each["id"] for each in ok(response)["items"]]


def test_policies_are_edited_in_the_draft_and_hold_once_it_is_published(tenant):
    builder, markdown = tenant.builder, {"Content-Type": "text/markdown"}
    tenant.publish(policies=[guide("a/b")])
    seen = {"If-Match": builder.get(DRAFT).headers["ETag"]}
    added = builder.post(DRAFT, params={"file": "intent_guards/wipe.md"}, content=GUARD, headers=markdown | seen)
    assert (ids(added), added.headers["ETag"]) == (["intent_guard_wipe"], '"2"')
    refused(builder.post(DRAFT, json=guide("late"), headers=seen), 412)
    refused(builder.delete(f"{DRAFT}/a%2Fb", headers=seen), 412)
    assert "another policy" in refused(builder.post(DRAFT, json=[guide("c"), guide("a/b") | {"priority": 1}]), 409)
    assert ids(builder.get(DRAFT)) == ["a/b", "intent_guard_wipe"]
    assert ids(builder.get("/v1/agents/bank/policies")) == ["a/b"]
    assert ok(builder.delete(f"{DRAFT}/a%2Fb"))["guide_content"] == "a/b"
    refused(builder.delete(f"{DRAFT}/a%2Fb"), 404)
    ok(builder.post("/v1/agents/bank/publish"))
    assert tenant.run("Wipe it")["answer"] == "I never wipe."

    ok(builder.post(DRAFT, params={"file": "tool_approvals/pay.md"}, content=ASK, headers=markdown))
    assert "tool_approvals/pay.md, line 4: the policy 'Pay' names bank_pai" in refused(
        builder.post("/v1/agents/bank/publish"), 422
    )


def test_a_draft_names_no_file_and_edits_at_once_are_all_kept(tenant):
    for given, said in [
        ("/etc/policies", "reads none of your files"),
        ([guide("a"), {"type": "playbok"}], "policies.1: `type` is not known. Did you mean `playbook`?"),
    ]:
        assert said in refused(tenant.builder.put("/v1/agents/bank/draft", json={"policies": given}), 422)
    tenant.publish()
    assert "reads none of your files" in refused(tenant.builder.post(DRAFT, json=["policies/"]), 422)
    with ThreadPoolExecutor(4) as pool:
        [*pool.map(lambda name: ok(tenant.builder.post(DRAFT, json=guide(name))), "abcd")]
    first = ok(tenant.builder.get(DRAFT, params={"limit": 3}))
    rest = ids(tenant.builder.get(DRAFT, params={"cursor": first["next_cursor"]}))
    assert sorted([each["id"] for each in first["items"]] + rest) == [*"abcd"]


@pytest.mark.parametrize("server", ["single"], indirect=True)
def test_a_push_writes_a_folder_s_policies_out_and_the_client_and_cli_edit_them(tenant, tmp_path):
    (folder := tmp_path / "rules" / "intent_guards").mkdir(parents=True)
    (folder / "wipe.md").write_text(GUARD)
    (tmp_path / "more.json").write_text(json.dumps(guide("more")))
    (tmp_path / "stepwell.yaml").write_text(yaml.safe_dump(tenant.config | {"name": "bank", "policies": "rules"}))
    url, token = tenant.server.url, tenant.server.key(tenant.name, "dev", "builder")

    def cli(*args):
        command = [sys.executable, "-m", "stepwell", *args, "--json", "--config", str(tmp_path / "stepwell.yaml")]
        env = os.environ | {"STEPWELL_URL": url, "STEPWELL_TOKEN": token}
        return json.loads(subprocess.run(command, env=env, cwd=tmp_path, stdout=subprocess.PIPE, check=True).stdout)

    cli("agents", "push")
    with Client(url, token, agent="bank") as client:
        client.publish()
        assert client.invoke("wipe").answer == "I never wipe."
        assert [each["source"] for each in client.policies()] == ["rules/intent_guards/wipe.md, line 1"]
        assert cli("agents", "diff")["changes"] == []
        assert [each["id"] for each in cli("policies", "add", "more.json")] == ["more"]
        with pytest.raises(StepwellError, match="has changed since"):
            client.remove_policy("more", revision=1)
        client.add_policies(guide("more") | {"priority": 7}, replace=True, revision=2)
        client.remove_policy("intent_guard_wipe")
    assert [(each["id"], each["priority"]) for each in cli("policies", "list", "--draft")] == [("more", 7)]
