import json

import pytest

from stepwell.evals import SHIPPED
from stepwell_evals import files, recording
from stepwell_protocol.errors import BadInput
from tests.test_docs import ROOT, blocks

GOOD = "- name: one\n  task: Go\n  expect: {answer: 1}\n"
SUITE = {
    "name": "s",
    "test_cases": [{"name": "top", "intent": "Go", "expected_output": {"response": "", "keywords": []}}],
}


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (
            GOOD + "- name: two\n  task: Go\n  expect:\n    keyword: [a]\n",
            'line 7, case "two": `expect.keyword` is not',
        ),
        (GOOD + "- task: Go\n  expect: {answer: 1}\n", "line 4, case 2: `name` is missing"),
        (GOOD + "- name: two\n  task: Go\n", 'case "two": `expect` is missing or empty'),
        (GOOD + "- name: two\n  task: Go\n  expect: {answer: [null], keywords: []}\n", "cannot fail"),
        (
            GOOD + "  then:\n    - task: More\n      expect:\n        writes:\n",
            "`then.0.expect.writes` is wrong: it is blank",
        ),
        (GOOD.replace("answer: 1", "calls: [{args: {}}]"), 'case "one": `expect.calls.0.tool` is missing'),
        (GOOD.replace("1}", ", writes: []}"), "`expect.answer` is wrong: it is blank"),
        (GOOD + GOOD, 'line 4, case "one": an earlier case'),
        (GOOD + "- Go\n", "line 4, case 2: it must have keys"),
        ("name: one\ntask: Go\n", "expected a list of cases"),
        ("# Nothing yet\n", "has no cases"),
        (json.dumps([SUITE]), 'case "top": `expected_output.tool_calls` is missing'),
    ],
)
def test_a_bad_file_names_the_case_and_the_field(tmp_path, text, said):
    (file := tmp_path / "cases.yaml").write_text(text)
    with pytest.raises(BadInput) as raised:
        files.read(file)
    assert said in str(raised.value)


def test_the_manuals_example_loads(tmp_path):
    [example] = blocks(ROOT / "docs" / "eval.md", "yaml cases")
    assert [len(case.turns) for case in files.parsed(example, tmp_path)] == [1, 2]


def test_cases_are_picked_by_any_name_and_every_tag():
    cases = files.read(SHIPPED)
    assert [each.name for each in files.picked(cases, ["count-*", "won-total"], ["tuning", "aggregate"])] == [
        "won-total",
        "count-unread",
    ]
    for names, tags, said in ((["won-totl"], [], "Did you mean won-total"), ([], ["eazy"], "The tags are: aggregate")):
        with pytest.raises(BadInput, match=said):
            files.picked(cases, names, tags)


@pytest.mark.parametrize(
    ("name", "head", "tail"),
    [
        ("a.yaml", "", ""),
        ("a.json", "", ""),
        ("a.yaml", "# Mine\n\n-   name: one  # the first\n    task: Go\n    expect: {answer: 1}\n# No newline", ""),
        ("a.yaml", "\ufeffcases:\r\n  - name: go\r\n    task: Go\r\n    expect:\r\n      answer: 1\r\n", ""),
        ("a.json", '[\n\t{"name": "one", "task": "Go", "expect": {"answer": [1]}}', "\n]\n"),
        ("a.json", '{"cases": [', "]}"),
    ],
)
@pytest.mark.parametrize("answer", ["Zoë: #1", "1e3"])
def test_adding_keeps_every_byte_that_was_there(tmp_path, name, head, tail, answer):
    (file := tmp_path / name).write_bytes((head + tail).encode())
    recording.append(file, {"task": "Go", "expect": {"answer": answer, "writes": []}})
    text = file.read_bytes().decode()
    assert text.startswith(head)
    assert text.endswith(tail)
    assert text.count("\r\n") in (0, text.count("\n"))
    assert files.read(file)[-1].expect.answer == answer


def test_adding_to_a_file_that_cannot_take_it_changes_nothing(tmp_path):
    for data in (f"{GOOD}...\n".encode(), GOOD.encode("utf-16"), b"- name: broken\n"):
        (file := tmp_path / "cases.yaml").write_bytes(data)
        with pytest.raises(BadInput):
            recording.append(file, {"task": "Go", "expect": {"answer": 1}})
        assert file.read_bytes() == data
