"""The `openai` package as the client."""

from concurrent.futures import ThreadPoolExecutor

import openai
import pytest

from tests.outside import cell
from tests.platform.conftest import ok

LONG = "\n".join(f"Line {n} of a long answer, with `code` in it." for n in range(12))


@pytest.fixture
def client(tenant):
    tenant.publish()
    with openai.OpenAI(
        base_url=f"{tenant.server.url}/v1", api_key=tenant.server.key(tenant.name, "ada", "user")
    ) as made:
        yield made


def say(client, *texts, stream=False, **more):
    messages = [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(texts)]
    reply = client.chat.completions.create(model="bank", messages=messages, stream=stream, **more)
    if not stream:
        return reply.choices[0].message.content
    return "".join(chunk.choices[0].delta.content or "" for chunk in reply if chunk.choices)


def test_published_agents_are_the_models(client, tenant):
    ok(tenant.builder.put("/v1/agents/unpublished/draft", json={}))
    assert [model.id for model in client.models.list()] == [client.models.retrieve("bank").id]
    with pytest.raises(openai.NotFoundError, match="no agent nobody"):
        client.chat.completions.create(model="nobody", messages=[{"role": "user", "content": "Hi"}])


@pytest.mark.parametrize("stream", [False, True])
def test_the_reply_is_the_answer_without_the_work_and_the_conversation_keeps_its_thread(client, tenant, stream):
    tenant.model.says("I will look.\n" + cell("rows = bank_list_accounts()"), LONG, cell("final_answer(len(rows))"))
    assert say(client, "List them", stream=stream) == LONG
    assert say(client, "List them", LONG, "How many?", stream=stream) == "3"


def test_a_long_answer_comes_in_pieces_with_its_usage(client, tenant):
    tenant.model.says(LONG)
    asked = {"messages": [{"role": "user", "content": [{"type": "text", "text": "Hi"}]}], "temperature": 0}
    *chunks, last = client.chat.completions.create(
        model="bank", stream=True, stream_options={"include_usage": True}, **asked
    )
    assert (len(chunks) > 5, chunks[-1].choices[0].finish_reason, last.usage.total_tokens) == (True, "stop", 110)


def test_a_conversation_from_elsewhere_is_given_as_context(client, tenant):
    tenant.model.always = "Hello."
    say(client, "First")
    say(client, "First", "An edited reply.", "Second")
    assert len(tenant.model.prompts[-1]) == 2
    assert "user: First\n\nassistant: An edited reply.\n\nTask: Second" in tenant.model.last_told


@pytest.mark.parametrize("stream", [False, True])
def test_a_run_that_waits_says_so_and_asking_again_does_not_start_it_again(client, tenant, bank, stream):
    tenant.model.says(cell("final_answer(bank_refund(body={'ref': 'A'}))"), "It is refunded.")
    notice = say(client, "Refund", stream=stream)
    [approval] = ok(tenant.approver.get("/v1/approvals"))["items"]
    assert approval["id"] in notice
    assert say(client, "Refund", notice, "Well?", stream=stream) == notice
    tenant.decide(approval)
    tenant.settled(approval)
    assert say(client, "Refund", notice, "Well?", notice, "Now?", stream=stream) == "It is refunded."
    assert ("receipt" in str(tenant.model.prompts[-1][1:]), bank.refs) == (True, ["A"])


@pytest.mark.parametrize("stream", [False, True])
def test_a_failed_run_is_an_error_that_is_not_retried(client, tenant, bank, stream):
    tenant.model.says(cell("bank_pay(body={'ref': 'A'})"), 401)
    with pytest.raises(openai.APIError, match="refused the key"):
        say(client, "Pay", stream=stream)
    assert (len(tenant.model.prompts), bank.refs) == (2, ["A"])


def test_a_client_that_times_out_and_retries_joins_its_first_run(client, tenant, bank):
    tenant.model.says(cell("final_answer(bank_pay(body={'ref': 'A'}))"))
    bank.faults = ["hold"]
    with pytest.raises(openai.APITimeoutError):
        say(client.with_options(max_retries=0), "Pay", timeout=0.5)
    bank.holding.get(timeout=60)
    bank.let_go.set()
    assert "receipt" in say(client, "Pay", extra_headers={"X-Stainless-Retry-Count": "1"})
    assert bank.refs == ["A"]


@pytest.mark.parametrize(("first", "second"), [({"user": "alice"}, {"user": "bob"}), ({}, {})])
def test_conversations_that_read_alike_share_no_thread(client, tenant, first, second):
    tenant.model.says(*(cell(f"name = {name!r}\nfinal_answer('Done.')") for name in ("ALICE", "BOB")), "Hello.")
    say(client, "Look me up", **first), say(client, "Look me up", **second)
    say(client, "Look me up", "Done.", "Who am I?", **first)
    assert ("ALICE" in str(tenant.model.prompts[-1]), "BOB" in str(tenant.model.prompts[-1])) == (bool(first), False)


@pytest.mark.parametrize("stream", [False, True])
def test_a_retry_does_not_pass_off_an_earlier_request_s_run_as_its_own(client, tenant, bank, stream):
    tenant.model.always = cell("final_answer(bank_pay(body={'ref': 'A'}))")
    say(client, "Pay", stream=stream)
    say(client, "Pay", stream=stream, extra_headers={"X-Stainless-Retry-Count": "1"})
    assert bank.refs == ["A", "A"]


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.slow
def test_a_reply_does_not_outlive_its_key(client, tenant, stream):
    tenant.model.says(tenant.model.HOLD)
    with ThreadPoolExecutor(1) as pool:
        asking = pool.submit(say, client, "Think", stream=stream)
        tenant.model.holding.get(timeout=60)
        [key] = [each for each in ok(tenant.admin.get("/v1/keys"))["items"] if each["user"] == "ada"]
        ok(tenant.admin.delete(f"/v1/keys/{key['id']}"))
        assert asking.exception(60) or "still under way" in asking.result()
    [run] = ok(tenant.admin.get("/v1/runs"))["items"]
    ok(tenant.admin.post(f"/v1/runs/{run['run_id']}/cancel"))
    assert tenant.settled(run)["status"] == "cancelled"


@pytest.mark.parametrize("stream", [False, True])
def test_a_question_is_the_reply_and_the_next_message_answers_it(client, tenant, stream):
    tenant.model.says(cell("order = ask_user('Which order?')\nfinal_answer('Noted.')"), cell("final_answer(order)"))
    question = say(client, "Refund", stream=stream)
    assert question.startswith("Which order?\n")
    assert [say(client, "Refund", question, "A7", stream=stream) for _ in "12"] == ["Noted."] * 2
    assert say(client, "Refund", question, "A7", "Noted.", "Which was it?", stream=stream) == "A7"
