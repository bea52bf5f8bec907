"""With a real ONNX model, written here, that scores a pair by the length of its second text."""

import json

import pytest

from stepwell_search.model import TOKENIZER

_A, _B = ({"Sequence": {"id": name, "type_id": kind}} for kind, name in enumerate("AB"))
WORDS = {
    "version": "1.0",
    "pre_tokenizer": {"type": "Whitespace"},
    "post_processor": {"type": "TemplateProcessing", "single": [_A], "pair": [_A, _B], "special_tokens": {}},
    "model": {"type": "WordLevel", "vocab": {"?": 0}, "unk_token": "?"},
}


def _field(number, value):
    def varint(n):
        return bytes([n & 127 | 128]) + varint(n >> 7) if n > 127 else bytes([n])

    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    data = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(data)) + data


def write_model(folder, last):
    def node(kind, given, made, *more):
        return _field(1, b"".join([_field(1, given), _field(2, made), _field(4, kind), *more]))

    def tensor(place, name, kind):
        return _field(place, _field(1, name) + _field(2, _field(1, _field(1, kind))))

    to_float = _field(5, _field(1, "to") + _field(3, 1) + _field(20, 2))
    graph = node("Cast", "token_type_ids", "kinds", to_float) + node(last, "kinds", "logits") + _field(2, "lengths")
    graph += tensor(11, "token_type_ids", 7) + tensor(12, "logits", 1)
    (folder / "model.onnx").write_bytes(_field(1, 8) + _field(8, _field(2, 13)) + _field(7, graph))
    (folder / TOKENIZER).write_text(json.dumps(WORDS))


@pytest.mark.parametrize(
    ("last", "first", "said"),
    [("ReduceSum", "long.txt", ""), ("Identity", "short.txt", "so is no cross-encoder"), (None, "short.txt", "lacks")],
)
async def test_it_has_the_last_word_and_search_goes_on_without_one_that_does_not_load(
    agents, meanings, tmp_path, monkeypatch, caplog, last, first, said
):
    if last:
        write_model(tmp_path, last)
    monkeypatch.setenv("STEPWELL_RERANKER", str(tmp_path))
    knowledge = agents().knowledge
    await knowledge.ingest(b"Laptop.", name="short.txt")
    await knowledge.ingest(b"A laptop or a car.", name="long.txt")
    [hit] = await knowledge.search("laptop", limit=1)
    assert hit.filename == first and 0 < hit.score <= 1
    assert said in caplog.text and ("without its reranker" in caplog.text) == bool(said)
