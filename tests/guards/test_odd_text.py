"""Text that means something in a URL, a form, XML, a path or a shell is refused, or stays text."""

import json
import re
import subprocess
from contextlib import suppress
from urllib.parse import parse_qsl, unquote

import pytest

from support import paths
from support import sandbox_eks as seeded
from support.checks import assert_settled
from support.plugin import TYPE, RpcError
from support.resource import Resource
from support.values import nodes

# Each lies between two marks, so that a piece of a request with only one of them shows a split.
START, END = "zq", "qz"
ODD = [f"{START}{middle}{END}" for middle in ("/../", "?a=1&b#", "%2f%", "\"'\\", "\r\n", "é日本", "<a>&lt;]]>")]
ALL_AT_ONCE = START + "".join(text[len(START) : -len(END)] for text in ODD) + END

PORTABLE = {
    "name": lambda text: {"name": text},
    "namePrefix": lambda text: {"namePrefix": text},
    "labels": lambda text: {"labels": {text: "a"}},
    "labels.a": lambda text: {"labels": {"a": text}},
    "taints[0].key": lambda text: {"taints": [{"key": text, "effect": "NoSchedule"}]},
    "taints[0].value": lambda text: {"taints": [{"key": "a", "value": text, "effect": "NoSchedule"}]},
    "version": lambda text: {"version": text},
}

FREE_TEXT = {
    "eks": lambda text: {"tags": {"note": re.sub(r"[^\w/.:=+@ -]", "", text)}},
    "gke": lambda text: {"block": {"nodeConfig": {"metadata": {"note": text}}}},
    "aks": lambda text: {"tags": {"note": text}},
    "scaleway": lambda text: {"block": {"tags": [text]}},
    "duplo": lambda text: {"block": {"description": text}},
}


def pieces(request):
    """The texts in a request, as its server decodes them."""
    body = nodes(request.json()) if request.body.startswith("{") else parse_qsl(request.body)
    keys = [key for node in body if isinstance(node, dict) for key in node]
    found = [*map(unquote, request.path.split("/")), *nodes(parse_qsl(request.query)), *nodes(body), *keys]
    return [piece.lower() for piece in found if isinstance(piece, str)]


def assert_nothing_was_split(sandbox):
    for request in sandbox.requests():
        assert [piece for piece in pieces(request) if (START in piece) != (END in piece)] == [], request
        assert ".." not in request.path.split("/")


def text_fields(cloud):
    """Each text, list of texts or map of texts in the cloud's block, as inputs that hold odd text there."""
    schema = json.loads(paths.SCHEMA.read_text())

    def walk(shape):
        if name := shape.get("$ref", "").removeprefix("#/types/"):
            for key, inner in schema["types"].get(name, {}).get("properties", {}).items():
                yield from ({key: value} for value in walk(inner))
        elif "items" in shape:
            yield from ([value] for value in walk(shape["items"]))
        elif "additionalProperties" in shape:
            yield {ALL_AT_ONCE: ALL_AT_ONCE}
        elif shape.get("type") == "string":
            yield ALL_AT_ONCE

    return list(walk(schema["resources"][TYPE]["inputProperties"][cloud.name]))


def test_names_labels_and_taints_refuse_it_with_their_path(plugin, sandbox, cloud):
    for path, inputs in PORTABLE.items():
        for text in ODD:
            failures = plugin.check(cloud.inputs(**inputs(text))).failures
            assert any(str(failure).startswith(path) for failure in failures), (path, text, failures)
    assert sandbox.requests() == []


def test_no_id_with_it_is_looked_up(resource, engine, sandbox, cloud):
    ids = cloud.import_ids(cloud.create_outside(sandbox, "workers"))
    sandbox.clear_log()

    with engine.command(runs_program=True):
        for text in ODD:
            for id in ids:
                for part in re.finditer(r"[^:/]+", id):
                    # An Azure resource group may have any letters, which the next test covers.
                    if not (text.isalpha() and id[: part.start()].lower().endswith("/resourcegroups/")):
                        resource.import_(id[: part.start()] + text + id[part.end() :], fails=True)
            cluster = resource.preview(cloud.inputs({cloud.cluster_key: text}), fails=True)
            assert f"{cloud.name}.{cloud.cluster_key}" in cluster.problems

    assert sandbox.requests() == []


@pytest.mark.clouds("aks")
def test_a_resource_groups_letters_stay_in_their_segment(resource, sandbox, cloud):
    inputs = cloud.inputs({"cluster": sandbox.aks.put_cluster(resource_group=f"{START}é日本{END}")}, name="workers")

    resource.up(inputs)

    assert_settled(resource, inputs)
    assert_nothing_was_split(sandbox)


def test_every_other_input_refuses_it_or_sends_it_whole(engine, sandbox, cloud):
    portable = [{"instanceTypes": [ALL_AT_ONCE]}, {"tags": {ALL_AT_ONCE: "a"}}, {"tags": {"a": ALL_AT_ONCE}}]
    # GKE's many nested fields all travel in one JSON object, which the next test covers.
    blocks = [block for block in text_fields(cloud) if "nodeConfig" not in block]
    cases = [*map(cloud.inputs, blocks), *(cloud.inputs(**each) for each in portable)]

    with engine.command(runs_program=True) as plugin:
        for number, inputs in enumerate(cases):
            # A generated name may hold a mark by chance.
            checked = plugin.check(inputs | {"name": f"case{number}", "waitForReady": False})
            assert all(re.match(r"\w+\S*[.:\[]", str(failure)) for failure in checked.failures)
            if not checked.failures:
                with suppress(RpcError):
                    plugin.create(checked.inputs, timeout=5)

    assert sandbox.writes()
    assert_nothing_was_split(sandbox)


def test_free_text_comes_back_as_it_went(resource, sandbox, cloud):
    inputs = cloud.inputs(**FREE_TEXT[cloud.name](ALL_AT_ONCE))

    resource.up(inputs)

    (text,) = [node for node in nodes(inputs) if isinstance(node, str) and node.startswith(START)]
    assert text in nodes(sandbox.group().raw)
    assert_settled(resource, inputs)


@pytest.mark.clouds("eks")
def test_a_key_stays_text_in_a_query_and_in_a_path(resource, sandbox, cloud):
    key = "a/../b=c+d é"
    resource.up(cloud.inputs(tags={key: "x", "b": "kept"}))

    assert resource.up(cloud.inputs(tags={"b": "kept"})).diff == {f'tags["{key}"]': "delete"}
    assert sandbox.group().tags == {"b": "kept"}


@pytest.mark.clouds("eks")
def test_a_subnets_tag_is_read_out_of_xml(resource, sandbox, cloud):
    name = "<a href=\"b\">&lt;'é']]>"
    sandbox.eks.put_subnet(seeded.PRIVATE_SUBNETS[0], tags={"aws-cdk:subnet-name": name})

    resource.up(cloud.inputs({"subnetSelection": {"groupName": name}}))

    assert resource.outputs["eks"]["subnetIds"] == seeded.PRIVATE_SUBNETS[:1]


def test_a_resources_name_is_one_word_of_the_printed_command(engine, sandbox, cloud, home):
    name = f"{ALL_AT_ONCE} $(true) `true` $HOME *;"
    taken = cloud.create_outside(sandbox, "taken")
    sandbox.clear_log()

    problems = Resource(engine, name).up(cloud.inputs(name="taken"), fails=True).problems

    command = problems[problems.index("pulumi import") : problems.rindex(taken.id) + len(taken.id)]
    words = subprocess.check_output(["/bin/sh", "-c", f"printf '%s\\0' {command}"], cwd=home).decode().split("\0")
    assert words == ["pulumi", "import", TYPE, name, taken.id, ""]
    assert_nothing_was_split(sandbox)
