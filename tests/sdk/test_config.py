import pytest

from stepwell import StepwellError, config


def load(tmp_path, text):
    (tmp_path / "stepwell.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return config.Files(tmp_path / "stepwell.yaml").version()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name: a\nmodle: x", "line 2: `modle` .* Did you mean .*`model`"),
        ("polices: policies/", "line 1: `polices` is not a key.*`policies`"),
        ("limits:\n  cells: 1\n  cell_secs: 3", "line 3: `limits.cell_secs` .* `cell_seconds`"),
        ("limits: {cells: 0}", "`limits.cells` is wrong: it should be greater than 0"),
        ("limits: {cells: true}", "`limits.cells` is wrong"),
        ("limits: {cell_seconds: .nan}", "`limits.cell_seconds` is wrong"),
        ("tools:\n  crm:\n    openapi: a\n    risks: {}", "line 4: `tools.crm.risks` .* Did you mean `risk`"),
        ("tools:\n  crm:\n    openapi: a\n    rsk:", "line 4: `tools.crm.rsk`"),
        ("tools:\n  crm:\n    opnapi: a", "`tools.crm` has opnapi, but .* openapi, mcp"),
        ("tools: {crm: {openapi: a, risk: {x: high}}}", "`tools.crm.risk.x` .* 'read', 'write'"),
        ("tools: {crm: {openapi: a, risk: {x: }}}", "`tools.crm.risk.x`"),
        ("tools: {crm: {openapi: a, idempotent: x}}", "must be a list"),
        ("tools: {crm: {openapi: a, base_url: example.com}}", "must be an http or https URL"),
        ("tools: {crm: {openapi: a, auth: {type: header, value: hunter22}}}", "needs `key`"),
        ("tools: {crm: {openapi: a, auth: {type: bearer, valeu: hunter22}}}", "Did you mean `value`"),
        ("tools: {1st: {openapi: a}}", "`tools.1st` must be a name"),
        ("allow:\n  # - crm_list", "allow is blank"),
        ("Allow:\n  # - crm_list", "allow is blank"),
        ("Allow: [a]\nallow: [b]", "`Allow` is not a key"),
        ("name: a\nname: b", "line 2.*appears twice"),
        ('name: "a\\0"', "one line of plain text"),
        ("- a list", "expected keys"),
        ("name: [unclosed", "stepwell.yaml"),
    ],
)
def test_a_wrong_config_names_the_place_and_the_cause_and_no_value(tmp_path, text, message):
    with pytest.raises(StepwellError, match=message) as raised:
        load(tmp_path, text)
    assert "hunter22" not in str(raised.value)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, encoding):
    text = "name: café\ninstructions: |\n  One.\n  Two.\ntools:\n"
    assert load(tmp_path, text.replace("\n", "\r\n").encode(encoding)).id == load(tmp_path, text).id


def test_letter_case_and_quotes_around_numbers_make_no_difference(tmp_path):
    text = "mode: {}\nlimits: {{calls: {}, cells: {}}}\ntools: {{a: {{openapi: a, risk: {{x: {}}}}}}}"
    loose, clean = text.format("Fast", "'50'", 7.0, "' FINANCIAL'"), text.format("fast", 50, 7, "financial")
    assert load(tmp_path, loose).id == load(tmp_path, clean).id
    shouted = clean.replace("tools", "Tools").replace("openapi", "OpenAPI").replace("risk", "RISK")
    assert load(tmp_path, shouted).id == load(tmp_path, clean).id


def test_the_model_comes_from_the_nearest_place_that_names_one(tmp_path, monkeypatch):
    def chosen(text, flag=None):
        return config.with_model(load(tmp_path, text), flag).config.model.removeprefix("openai:")

    monkeypatch.chdir(tmp_path)
    with pytest.raises(StepwellError, match="No model is set"):
        chosen("")
    (tmp_path / ".env").write_text("MODEL_NAME=fallback")
    assert (chosen(""), chosen("model: file")) == ("fallback", "file")
    (tmp_path / ".env").write_text("STEPWELL_MODEL=dotenv")
    assert chosen("model: file") == "dotenv"
    monkeypatch.setenv("STEPWELL_MODEL", "environment")
    assert (chosen("model: file"), chosen("model: file", "flag")) == ("environment", "flag")


async def test_a_parked_run_never_sends_a_new_host_s_secret_to_the_old_host(project, model, bank):
    project.configure(bank={"auth": {"type": "bearer", "value": "first-secret"}})
    model.says("```python\nbank_refund(body={'ref': 'A'})\n```")
    run = await project.agent().invoke("Refund")
    await project.agent().approve(run.approvals[0].id)
    project.configure(bank={"auth": {"type": "bearer", "value": "other-secret"}, "base_url": f"{bank.url}/other"})
    with pytest.raises(StepwellError, match="Put it back"):
        await project.agent().resume(run.run_id)
    assert bank.received == []
