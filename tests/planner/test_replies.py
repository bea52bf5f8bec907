import random

import pytest

from stepwell_planner.replies import python_blocks, read
from stepwell_protocol.chat import NativeCall, Reply


@pytest.mark.parametrize(
    ("text", "blocks"),
    [
        ("Just words, and `inline` code.", []),
        ("```\nx = 1\n```", []),
        ('```json\n{"a": 1}\n```', []),
        ("````markdown\n```python\nx = 1\n```\n````", []),
        ("Use a ```python block for code.", []),
        ("```python\nx = 1\n```\nThen:\n```py\ny = 2\n```", ["x = 1", "y = 2"]),
        ("```Python \r\nx = 1\r\n```\r\n", ["x = 1"]),
        ("~~~python\nx = 1\n~~~", ["x = 1"]),
        ("1. Do it:\n   ```python\n   if x:\n       y()\n   ```", ["if x:\n    y()"]),
        ("Here you are: ```python\nx = 1\n```", ["x = 1"]),
        ("```python\nx = 1```\nDone.", ["x = 1"]),
        ("```python print(1)```", ["print(1)"]),
        ("```python\nx = 1\n", ["x = 1"]),
        ("```python\nx = 1\n``\n\nThis sets x, as asked.\n", ["x = 1"]),
        ("```python\ns = '''\nThis is text.", ["s = '''\nThis is text."]),
        ("```python\nx = 1  # ends in ```\ny = 2\n```", ["x = 1  # ends in ```\ny = 2"]),
        ('```python\n# it\'s """ odd\nx = 1\n```\nIt\'s done.', ['# it\'s """ odd\nx = 1']),
        ("```python\ns = '''\n```python\nz()\n```\n'''\n```", ["s = '''\n```python\nz()\n```\n'''"]),
    ],
)
def test_fences(text, blocks):
    assert python_blocks(text) == blocks


def test_any_string_literal_comes_through_whole():
    rng = random.Random(9)
    for _ in range(500):
        inside = "".join(rng.choices(["```", "\n", "python", "#", "'", " ", "a", "\\\\", '\\"', "~~~"], k=12))
        code = f'text = """{inside}"""\nprint(text)'
        assert python_blocks(f"Log:\n```\nnot code\n```\n```python\n{code}\n```\nThat's it.") == [code]


def test_a_native_call_becomes_code_whose_arguments_are_only_ever_data():
    arguments = '{"to": "x\\"); evil(\\"", "from": null, "n": [1.5, true]}'
    code = read(Reply(text="", calls=(NativeCall(name="send", arguments=arguments),))).code
    seen = {}
    exec(code, {"send": seen.update, "print": lambda value: None})
    assert seen == {"to": 'x"); evil("', "from": None, "n": [1.5, True]}


@pytest.mark.parametrize(("name", "arguments"), [("send", '{"to": '), ("send", "[1]"), ("evil(); send", "{}")])
def test_a_broken_native_call_is_fed_back(name, arguments):
    reading = read(Reply(text="", calls=(NativeCall(name=name, arguments=arguments),)))
    assert reading.code is None
    assert reading.feedback.startswith("Nothing ran")


def test_a_call_that_is_made_both_natively_and_in_code_is_not_made_twice():
    reading = read(
        Reply(text="```python\nsend(to='a')\n```", calls=(NativeCall(name="send", arguments='{"to": "a"}'),))
    )
    assert (reading.code, reading.feedback.startswith("Nothing ran")) == (None, True)
