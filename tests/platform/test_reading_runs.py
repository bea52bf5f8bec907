"""Searching runs, their prompts and their usage."""

from datetime import UTC, datetime, timedelta

from tests.outside import cell
from tests.platform.conftest import ok, refused


def test_search_and_filters(tenant):
    tenant.publish()
    tenant.model.says("In Zürich.", "Done.", "Fine.", "Tried.")
    first, second = tenant.run("Find 50% of ÉCOLE"), tenant.run("Pay a_b 500")
    tenant.run("And then", thread_id=first["thread_id"])
    ok(
        tenant.builder.post(
            "/v1/runs", json={"agent": "bank", "input": "Pay axb", "thread_id": "trial_1", "wait": True}
        )
    )

    def tasks(client=tenant.admin, **query):
        return [each["task"][:5] for each in ok(client.get("/v1/runs", params=query))["items"]]

    for words in ("école", "50%", "ZÜRICH find", first["run_id"]):
        assert tasks(q=words) == ["Find "]
    assert (len(tasks(q="PAY")), len(tasks(q="a_b")), tasks(q="pay zürich"), tasks(q="!")) == (2, 1, [], [])
    assert (len(tasks(user="builder")), tasks(tenant.user, user="builder"), tasks(tenant.user, q="axb")) == (1, [], [])
    between = datetime.fromisoformat(second["created_at"]) - timedelta(microseconds=50)
    assert (tasks(until=between.isoformat()), len(tasks(since=between.isoformat()))) == (["Find "], 3)
    assert [each["id"] for each in ok(tenant.user.get("/v1/threads?q=école"))["items"]] == [first["thread_id"]]
    assert ok(tenant.builder.get("/v1/threads?mine=true"))["items"] == []


def test_each_reply_s_prompt_is_what_the_model_was_sent(tenant):
    schema = {"type": "output_formatter", "name": "Brief", "format_config": "Be brief."}
    tenant.publish(policies=[schema], limits={"context_tokens": 2500})
    loud = [cell(f"print('word{n} ' * 300)") for n in range(4)]
    tenant.model.says(cell("1 / 0"), "First.", "1st", *loud, "Second.", "2nd")
    runs = [first := tenant.run("One"), tenant.run("Two", thread_id=first["thread_id"])]
    shown, kinds = [], set()
    for path in (f"/v1/runs/{each['run_id']}" for each in runs):
        for event in ok(tenant.user.get(f"{path}/journal?kind=model.replied&kind=context.compacted"))["items"]:
            kinds.add(event.get("purpose") or event["kind"])
            if event["kind"] == "model.replied":
                messages = ok(tenant.builder.get(place := f"{path}/prompts/{event['seq']}"))["items"]
                assert tenant.user.get(place).status_code == (403 if event.get("purpose") else 200)
                shown.append([{"role": each["role"], "content": each["content"]} for each in messages])
    assert kinds == {"model.replied", "context.compacted", "format"}
    assert shown == tenant.model.prompts
    assert "Be brief." not in tenant.user.get(f"{path}/journal").text + tenant.user.get(f"{path}/events").text
    assert "no model's reply" in refused(tenant.user.get(f"{path}/prompts/1"), 404)
    refused(tenant.user.get(f"{path}/journal?kind=model.said"), 422)


def test_usage_is_summed_by_day_and_agent_for_whoever_sees_the_runs(tenant):
    tenant.permit(models={"dear": {"name": "openai:scripted", "prices": {"input": 1000, "output": 0}}})
    tenant.publish()
    tenant.publish("dear", model="dear")
    tenant.model.always = "Hello."
    old, *_ = tenant.run(agent="dear"), tenant.run(agent="dear"), tenant.run(agent="dear"), tenant.run()
    midnight = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(3)
    tenant.server.sql(f"UPDATE runs SET created_at = {midnight.timestamp() - 1} WHERE id = '{old['run_id']}'")
    rows = ok(tenant.user.get("/v1/usage"))["items"]
    assert rows[0]["day"] == str((midnight - timedelta(1)).date())
    sums = [[each[name] for name in ("agent", "runs", "prompt_tokens", "cost_usd", "unpriced_runs")] for each in rows]
    assert sums == [["dear", 1, 100, 0.1, 0], ["bank", 1, 100, 0, 1], ["dear", 2, 200, 0.2, 0]]
    assert len(ok(tenant.builder.get("/v1/usage?days=4&agent=dear"))["items"]) == 1
    assert ok(tenant.member("user", "other").get("/v1/usage"))["items"] == []
