"""Credentials go to the configured endpoint alone, by the configured way, and only if its certificate holds."""

import re
from dataclasses import replace
from functools import partial

import pytest

from guards.identities import IN_VARIABLES, aws_role, aws_variables, aws_web_identity, on_every_transport
from guards.servers import Answer, Server, forward, issue_certificate
from support.checks import assert_mentions
from support.resource import Resource


@pytest.fixture
def certificates(tmp_path):
    return issue_certificate(tmp_path / "tls")


@pytest.fixture
def tls_front(sandbox, certificates):
    with Server(partial(forward, sandbox.url), certificates[1]) as server:
        yield server


@on_every_transport
def test_a_redirect_is_not_followed(resource, cloud, way, front, bystander, sign_in):
    identity = sign_in(way, front)
    front.answer = lambda asked: Answer(307, headers={"location": bystander.url + asked.path})

    resource.up(cloud.inputs(), fails=True)

    assert identity.found_in(front.asked[0].text())
    assert bystander.asked == []


def test_no_url_in_an_answer_is_called(resource, sandbox, cloud, front, bystander, sign_in):
    def with_links(asked):
        answer = forward(sandbox.url, asked)
        body = re.sub(rb'(?<=")https://[\w.-]+(?=/(?!auth/))', bystander.url.encode(), answer.body)
        links = {"location": bystander.url, "link": f'<{bystander.url}>; rel="next"'}
        return Answer(answer.status, body, answer.headers | links)

    sign_in(IN_VARIABLES[cloud.name], front)
    front.answer = with_links

    resource.up(cloud.inputs())
    if cloud.name == "gke":
        assert resource.outputs["gke"]["instanceGroupUrls"][0].startswith(bystander.url)
    resource.refresh()
    resource.destroy()

    assert bystander.asked == []


@pytest.mark.clouds("aks")
def test_a_link_to_an_operation_elsewhere_is_not_followed(resource, engine, sandbox, cloud, front, bystander, sign_in):
    def with_link(asked):
        answer = forward(sandbox.url, asked)
        return replace(answer, headers={k: v.replace(front.url, bystander.url) for k, v in answer.headers.items()})

    sign_in(IN_VARIABLES[cloud.name], front)
    sandbox.fail_next("create", cloud.create_failure, times=2)
    Resource(engine, "usual").up(cloud.inputs(), fails=True)
    assert sandbox.requests("GetOperationStatus")
    front.answer = with_link

    assert_mentions(resource.up(cloud.inputs(), fails=True).problems, cloud.create_failure)
    assert bystander.asked == []


@on_every_transport
def test_the_proxy_and_a_private_authority_are_used(
    resource, environment, cloud, way, tls_front, bystander, certificates, sign_in
):
    sign_in(way, tls_front)
    environment |= {"SSL_CERT_FILE": str(certificates[0]), "HTTPS_PROXY": bystander.url}

    resource.preview(cloud.inputs())
    assert bystander.tunnels == set()

    del environment["NO_PROXY"]
    tls_front.callers.clear()
    resource.preview(cloud.inputs())
    assert tls_front.callers
    assert tls_front.callers <= bystander.tunnels


@pytest.mark.clouds("eks")
@pytest.mark.parametrize("way", [aws_variables, aws_role, aws_web_identity])
def test_aws_has_a_bundle_of_its_own(resource, environment, cloud, way, tls_front, certificates, sign_in):
    sign_in(way, tls_front)
    environment["AWS_CA_BUNDLE"] = str(certificates[0])

    resource.preview(cloud.inputs())

    assert tls_front.asked


@on_every_transport
def test_a_certificate_of_another_authority_is_refused(resource, environment, cloud, way, tls_front, sign_in, tmp_path):
    sign_in(way, tls_front)
    environment["SSL_CERT_FILE"] = str(issue_certificate(tmp_path / "other")[0])

    problems = resource.up(cloud.inputs(), timeouts={"create": 20}, fails=True).problems

    assert_mentions(problems, "certificate")
    assert "time" not in problems
    assert tls_front.asked == []
