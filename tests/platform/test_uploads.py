from tests.platform.conftest import ok, refused

HERE = {"agent": "bank", "thread_id": "t"}


def test_a_form_is_refused_and_replaces_no_file(tenant):
    tenant.permit(workspace=True)
    tenant.publish(workspace=True)
    # What curl --data-binary calls any content.
    plain = {"Content-Type": "application/x-www-form-urlencoded"}
    ok(tenant.user.put("/v1/files/a.csv", content=b"n\n1\n", params=HERE, headers=plain))
    assert "--data-binary" in refused(tenant.user.put("/v1/files/a.csv", files={"file": b"2"}, params=HERE), 422)
    assert tenant.user.get("/v1/files/a.csv", params=HERE).content == b"n\n1\n"
