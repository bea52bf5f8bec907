"""Grounding by servers that the operator may name: a vision model that points, and a detector of elements."""

import asyncio
import json
import math
import re
from base64 import b64encode
from typing import Annotated, Literal, NamedTuple, TypeVar

import httpx2
from pydantic import BaseModel, Field, FiniteFloat, ValidationError

from stepwell_bridge.shapes import opened
from stepwell_chassis.http import Refused, TooLarge, body
from stepwell_screens.elements import Box, Refusal

LONGEST_ANSWER = 256 << 10
LONGEST_DETECTIONS = 32 << 20
"""OmniParser also sends the picture back, marked, as a PNG."""
MOST_DETECTIONS = 1000
MOST_SECONDS = 120.0
"""For the whole exchange. The client's own limit is for each read, which a reply that trickles never reaches."""

_PROMPT = """Find one element in this screenshot, and click its centre.

## Output Format
Action: ...

## Action Space
click(start_box='<|box_start|>(x1,y1)<|box_end|>')
finished() # If the element is not in the screenshot.

## User Instruction
Click {target}"""

_NUMBER = r"-?\d{1,9}(?:\.\d{1,20})?"
_PAIR = rf"{_NUMBER}[,\s]{{1,20}}{_NUMBER}"
_PLACE = re.compile(
    rf"(?:[(\[]|<(?:point|bbox|box)>|<\|box_start\|>|^)\s{{0,20}}"
    rf"({_PAIR}(?:[\])(\[,\s]{{1,20}}{_PAIR})?)\s{{0,20}}(?:[)\]<]|$)"
)
_NAMED = re.compile(rf"""\b([xy][12]?|width|height)["']?\s?[:=]\s?["']?({_NUMBER})(?![\d.eE])""")
_LABEL = re.compile(r'"(?:label|description|text)":\s?"[^"]{0,500}"')
_PATCH, _FEWEST_PATCHES, _MOST_PATCHES = 28, 100, 16384

_Reply = TypeVar("_Reply", bound=BaseModel)


class Detection(NamedTuple):
    box: Box
    """In the JPEG's pixels."""
    label: str
    acts: bool


class _Part(BaseModel):
    text: str = ""


class _Message(BaseModel):
    content: str | list[_Part] | None


class _Choice(BaseModel):
    message: _Message


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)


_Share = Annotated[FiniteFloat, Field(ge=-0.5, le=1.5)]


class _Parsed(BaseModel):
    bbox: tuple[_Share, _Share, _Share, _Share]
    content: str | None = None
    interactivity: bool = False


class _Parse(BaseModel):
    parsed_content_list: list[_Parsed] = Field(fail_fast=True)


async def pointed(
    client: httpx2.AsyncClient,
    url: str,
    key: str | None,
    model: str,
    coordinates: Literal["thousandths", "pixels", "resized"],
    jpeg: bytes,
    target: str,
) -> tuple[float, float] | None:
    """Where a model behind an OpenAI-compatible `url` sees `target`, in the JPEG's pixels, if it does.

    UI-TARS 1.0 counts in `thousandths`, and 1.5 in the pixels of the picture as Qwen2.5-VL has `resized` it.
    """
    width, height = opened(jpeg).size
    picture = {"type": "image_url", "image_url": {"url": f"data:image/jpeg;base64,{b64encode(jpeg).decode()}"}}
    message = {"role": "user", "content": [picture, {"type": "text", "text": _PROMPT.format(target=target)}]}
    request = {"model": model, "messages": [message], "temperature": 0, "max_tokens": 400}
    server = _Server("grounding model", url, "/chat/completions", key, LONGEST_ANSWER)
    said = (await server.ask(client, request, _Completion)).choices[0].message.content or ""
    if (point := _point(said if isinstance(said, str) else "".join(each.text for each in said))) is None:
        return None
    plane = {"thousandths": (1000, 1000), "pixels": (width, height), "resized": _resized(width, height)}[coordinates]
    x, y = point[0] * width / plane[0], point[1] * height / plane[1]
    return (x, y) if 0 <= x < width and 0 <= y < height else None


async def detected(client: httpx2.AsyncClient, url: str, key: str | None, jpeg: bytes) -> list[Detection]:
    """What a server that speaks as OmniParser's does finds. `/parse/` is added to `url` if it is missing."""
    width, height = opened(jpeg).size
    server = _Server("element detector", url, "/parse/", key, LONGEST_DETECTIONS)
    reply = await server.ask(client, {"base64_image": b64encode(jpeg).decode()}, _Parse)
    found = []
    for each in reply.parsed_content_list[:MOST_DETECTIONS]:
        left, top, right, bottom = (min(1, max(0, share)) for share in each.bbox)
        if right > left and bottom > top:
            box = Box(left * width, top * height, (right - left) * width, (bottom - top) * height)
            found.append(Detection(box, " ".join((each.content or "")[:200].split()), each.interactivity))
    return found


class _Server(NamedTuple):
    name: str
    url: str
    path: str
    key: str | None
    limit: int

    async def ask(self, client: httpx2.AsyncClient, request: object, shape: type[_Reply]) -> _Reply:
        """No message quotes the server or a library's error, since either may repeat the key."""
        headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {self.key}"} if self.key else {})
        try:
            base = httpx2.URL(self.url)
            url = base.copy_with(path=base.path.rstrip("/").removesuffix(self.path.rstrip("/")) + self.path)
            async with (
                asyncio.timeout(MOST_SECONDS),
                client.stream("POST", url, content=json.dumps(request), headers=headers) as response,
            ):
                if not response.is_success:
                    setting = "key" if response.status_code in (401, 403) else "address, its settings and its log"
                    raise self._failed(f"answered with HTTP {response.status_code}", setting)
                return shape.model_validate_json(await body(response, self.limit))
        except TooLarge:
            raise self._failed(f"sent more than {self.limit >> 10} kB") from None
        except ValidationError:
            raise self._failed(f"sent what is no reply to {self.path}") from None
        except Refused:
            raise self._failed("is at an address that is not permitted", "address against the egress rules") from None
        except (TimeoutError, httpx2.TimeoutException):
            raise self._failed("did not answer in time", "load") from None
        except (httpx2.HTTPError, httpx2.InvalidURL, ValueError) as error:
            raise self._failed(f"could not be reached ({type(error).__name__})", "address and key") from None

    def _failed(self, what: str, setting: str = "address") -> Refusal:
        step = f"Name the element by its number or its words, or ask an operator to check the server's {setting}."
        return Refusal(f"The {self.name} {what}. {step}", "ConnectionError")


def _point(said: str) -> tuple[float, float] | None:
    """The first place in the action, or the centre of it if it is a box. Numbers in a thought do not count."""
    action = _LABEL.sub("", re.split(r"Action:|</think>", said)[-1]).strip()
    if action.startswith(("Thought:", "Reflection:", "Action_Summary:", "<think>")):
        return None
    if re.match(r"(finished|wait|call_user|type|hotkey|scroll)\(", action):
        return None
    if place := _PLACE.search(action):
        numbers = [float(each) for each in re.findall(_NUMBER, place[1])]
        return (numbers[0] + numbers[-2]) / 2, (numbers[1] + numbers[-1]) / 2
    named = {name: float(number) for name, number in reversed(_NAMED.findall(action))}
    if named.keys() >= {"x1", "y1", "x2", "y2"}:
        return (named["x1"] + named["x2"]) / 2, (named["y1"] + named["y2"]) / 2
    if named.keys() >= {"x", "y"}:
        return named["x"] + named.get("width", 0) / 2, named["y"] + named.get("height", 0) / 2
    return None


def _resized(width: int, height: int) -> tuple[int, int]:
    """The size at which Qwen2.5-VL sees a picture: whole patches, and neither too few of them nor too many."""
    across, down = (max(1, round(side / _PATCH)) for side in (width, height))
    if not _FEWEST_PATCHES <= across * down <= _MOST_PATCHES:
        patches, whole = (_MOST_PATCHES, math.floor) if across * down > _MOST_PATCHES else (_FEWEST_PATCHES, math.ceil)
        pixels = math.sqrt(width * height / patches)
        across, down = (max(1, whole(side / pixels)) for side in (width, height))
    return across * _PATCH, down * _PATCH
