from base64 import b64decode
from io import BytesIO

import pytest
from PIL import Image

from stepwell_bridge import endpoints
from stepwell_bridge.endpoints import detected, pointed
from stepwell_chassis.http import new_client
from stepwell_screens.elements import Refusal
from tests.outside import Server, closed_port

KEY = "sk-grounding-1234"


def picture(width, height):
    Image.new("RGB", (width, height)).save(made := BytesIO(), "JPEG")
    return made.getvalue()


JPEG = picture(1280, 800)


class Endpoint(Server):
    status, reply, stalls = 200, None, False

    def says(self, content):
        self.reply = {"choices": [{"index": 0, "message": {"role": "assistant", "content": content}}]}

    def answer(self, exchange, request):
        self.path, self.request, self.key = exchange.path, request, exchange.headers["Authorization"]
        if self.stalls:
            self.hold()
        exchange.reply(self.status, self.reply)


@pytest.fixture
def server():
    with Endpoint() as made:
        yield made


@pytest.fixture
async def client():
    async with new_client() as made:
        yield made


def point(client, url, key=KEY):
    return pointed(client, url, key, "ui-tars", "pixels", JPEG, "the Save button")


def detect(client, url, key=KEY):
    return detected(client, url, key, JPEG)


@pytest.mark.parametrize(
    "said",
    [
        "Action: click(start_box='(200,300)')",
        "click(start_box='<|box_start|>(200,300)<|box_end|>')",
        "Action: click(point='<point>200 300</point>')",
        "Action: click(start_box='[100, 250, 300, 350]')",
        "Action: click(start_box='<bbox>100 250 300 350</bbox>')",
        "<|box_start|>(100,250),(300,350)<|box_end|>",
        "Thought: Not the one at (5, 6).\nAction: click(start_box='(200,300)')",
        "<think>Perhaps (5, 6)</think>(200, 300)",
        "200, 300",
        '{"y": 300, "x": 200.0}',
        '{"x1": 100, "y1": 250, "x2": 300, "y2": 350}',
        '{"x": 100, "y": 250, "width": 200, "height": 100}',
        "pyautogui.click(x=200, y=300)",
        '```json\n[{"label": "Cell (1, 2)", "point_2d": [200, 300]}]\n```',
        '{"label": "Cell (1, 2)", "x": 200, "y": 300}',
        '[{"bbox_2d": [100, 250, 300, 350], "label": "Save"}]',
        [{"type": "text", "text": "(200,300)"}],
    ],
)
async def test_each_way_of_giving_a_point_is_read(client, server, said):
    server.says(said)
    assert await point(client, server.url) == (200, 300)


@pytest.mark.parametrize(
    "said",
    [
        None,
        "I see 2 buttons and 3 fields, but no such element.",
        "Thought: It may be at (200, 300), but",
        "Thought: It is not at (200, 300).\nAction: finished()",
        "Action: scroll(start_box='(200,300)', direction='down')",
        "(1280, 300)",
        "(-1, -1)",
        "(200, 300, 400)",
        '{"x": 2e9, "y": 300}',
    ],
)
async def test_no_point_is_made_up(client, server, said):
    server.says(said)
    assert await point(client, server.url) is None


@pytest.mark.parametrize(
    ("coordinates", "size", "said", "meant"),
    [
        ("thousandths", (1920, 1080), "(235,512)", (451.2, 552.96)),
        ("resized", (1920, 1080), "(966,546)", (960, 540)),
        ("resized", (200, 100), "(210,112)", (100, 50)),
        ("resized", (5120, 2880), "(2380,1344)", (2560, 1440)),
    ],
)
async def test_a_point_is_brought_to_the_pictures_pixels(client, server, coordinates, size, said, meant):
    server.says(said)
    assert await pointed(client, server.url, None, "m", coordinates, picture(*size), "it") == pytest.approx(meant)
    assert server.key is None


@pytest.mark.parametrize("path", ["/v1", "/v1/", "/v1/chat/completions"])
async def test_the_model_gets_the_picture_the_target_and_the_key(client, server, path):
    server.says("")
    await point(client, f"{server.url}{path}?api-version=1")
    assert (server.path, server.key) == ("/v1/chat/completions?api-version=1", f"Bearer {KEY}")
    image, text = server.request["messages"][0]["content"]
    assert b64decode(image["image_url"]["url"].removeprefix("data:image/jpeg;base64,")) == JPEG
    assert "the Save button" in text["text"]
    assert server.request["model"] == "ui-tars"


@pytest.mark.parametrize("path", ["", "/parse", "/parse/"])
async def test_detections_are_in_the_pictures_pixels(client, server, path):
    found = [
        {"type": "text", "bbox": [0.25, 0.5, 0.5, 0.75], "interactivity": False, "content": " Total\n due "},
        {"type": "icon", "bbox": [-0.01, 0, 0.125, 1.01], "interactivity": True, "content": None},
        {"type": "icon", "bbox": [0.5, 0.5, 0.5, 0.6], "interactivity": True, "content": "Nothing"},
    ]
    server.reply = {"som_image_base64": "", "parsed_content_list": found, "latency": 0.4}
    assert await detect(client, server.url + path) == [
        ((320, 400, 320, 200), "Total due", False),
        ((0, 0, 160, 800), "", True),
    ]
    assert (server.path, b64decode(server.request["base64_image"])) == ("/parse/", JPEG)


@pytest.mark.parametrize("ask", [point, detect])
@pytest.mark.parametrize(
    ("how", "cause"),
    [
        ({"status": 401, "reply": {"error": f"bad key {KEY}"}}, "HTTP 401.*key"),
        ({"status": 307}, "HTTP 307"),
        ({"reply": f"<html>{KEY}"}, "no reply to"),
        ({"reply": "[" * 5000}, "no reply to"),
        ({"reply": {"choices": [], "parsed_content_list": [{"bbox": [10, 20, 300, 400]}]}}, "no reply to"),
        ({"reply": '{"parsed_content_list": [{"bbox": [0, 0, NaN, 1]}]}'}, "no reply to"),
        ({"reply": " " * 300_000}, "more than 256 kB"),
        ({"stalls": True}, "in time"),
    ],
)
async def test_a_failure_is_refused_with_its_cause_and_without_the_key(client, server, monkeypatch, ask, how, cause):
    monkeypatch.setattr(endpoints, "LONGEST_DETECTIONS", endpoints.LONGEST_ANSWER)
    monkeypatch.setattr(endpoints, "MOST_SECONDS", 0.1 if "stalls" in how else 60)
    vars(server).update(how)
    with pytest.raises(Refusal, match=cause) as refusal:
        await ask(client, server.url)
    assert refusal.value.type == "ConnectionError"
    assert KEY not in str(refusal.value)


async def test_a_bad_address_or_key_is_refused_without_the_key(client, server):
    for url, key in ((closed_port(), KEY), ("", KEY), (server.url, f"{KEY}\n"), (server.url, f"{KEY}é")):
        with pytest.raises(Refusal, match="could not be reached") as refusal:
            await point(client, url, key)
        assert KEY not in str(refusal.value)
