"""The sandbox has the traps that the other tests rely on. DuploCloud publishes no client that could drive it."""

import base64

import pytest

from support import sandbox_duplo as seeded
from support.clouds.duplo import RECORDS


@pytest.fixture
def path(sandbox, cloud):
    return f"{RECORDS}/{cloud.create_outside(sandbox, 'web').raw['id']}"


def test_a_put_of_the_inputs_alone_provisions_the_group_anew(sandbox, cloud, path):
    before = sandbox.group()
    assert cloud.call(sandbox, "PUT", path, cloud.request_body("web"))[1]["errors"].endswith("already exists")

    _, answer = cloud.call(sandbox, "PUT", path, cloud.request_body("web") | {"id": before.raw["id"]})

    assert (answer["data"]["status"], answer["data"]["result"]) == ("New", None)
    sandbox.wait_until(lambda: sandbox.group().status == "Complete")
    assert set(sandbox.group().nodes).isdisjoint(before.nodes)


def test_a_read_moves_the_version_and_makes_an_earlier_one_conflict(sandbox, cloud, path):
    first, second = (cloud.call(sandbox, "GET", path)[1]["data"] for _ in range(2))

    assert first["updatedAt"] != second["updatedAt"]
    assert [cloud.call(sandbox, "PUT", path, record)[0] for record in (first, second)] == [409, 200]


def test_a_patch_keeps_the_status_and_the_other_fields(sandbox, cloud, path):
    before = sandbox.group().raw

    cloud.call(sandbox, "PATCH", path, {"description": "patched", "status": "New"})

    assert sandbox.group().raw == before | {"description": "patched"}


def test_a_live_record_cannot_be_deleted_or_deprovisioned_twice(sandbox, cloud, path):
    sandbox.hold_next("delete")

    assert "must be deprovisioned first" in cloud.call(sandbox, "DELETE", path)[1]["errors"]
    assert [cloud.call(sandbox, "POST", f"{path}/deprovision", {})[0] for _ in range(2)] == [202, 400]


def test_three_calls_lead_to_the_kubernetes_api(sandbox, cloud):
    endpoint, authority = "https://127.0.0.1:6443", base64.b64encode(b"authority").decode()
    sandbox.duplo.put_resource_group(endpoint=endpoint, certificate_authority=authority, kubernetes_token="short-lived")

    group = cloud.call(sandbox, "GET", f"environment/resource-groups/{seeded.RESOURCE_GROUP}")[1]["data"]
    cluster = cloud.call(sandbox, "GET", f"environment/Clusters/{group['spec']['clusterId']}")[1]["data"]
    access = cloud.call(sandbox, "POST", f"scopes/{cluster['scopeId']}/k8s/jitAccess")[1]["data"]

    assert cluster["result"] == {"clusterEndpoint": endpoint, "certificateAuthority": authority}
    assert (access["apiServer"], access["token"]) == (endpoint, "short-lived")
    assert access["certificateAuthorityDataBase64"] == ""
    refusal = cloud.call(sandbox, "POST", f"scopes/{seeded.SCOPE}/k8s/jitAccess")[1]
    assert "is not a Kubernetes provider" in refusal["errors"]
