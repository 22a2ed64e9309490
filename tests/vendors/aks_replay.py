"""Sends the calls in aks_recordings/ to the sandbox, and tells where its answers differ."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from support.sandbox import Sandbox
from vendors.aks_client import Client

Call = dict[str, Any]

CALLS: list[Call] = [
    json.loads(line)
    for file in sorted(Path(__file__).with_name("aks_recordings").glob("*.jsonl"))
    for line in file.read_text().splitlines()
]
ABSENT = "absent"
LINK_HEADERS = {"azure-asyncoperation": "/operations/", "location": "/operationresults/"}
# What no two runs share, and what takes its place.
INCIDENTAL = {
    r"^https://[^/]+": "",
    r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$": "<uuid>",
    r"^\d{4}-\d\d-\d\dT[\d:.]+Z$": "<time>",
    r"-\d{6}\.\d\d\.\d$": "-<date>",
    r"-\d{8}-vmss": "-<digits>-vmss",
    r".*/agentPools\?%24skipToken=(\d+)&api-version=[\d-]+&skipToken=\1$": "<link>",
    r"^(InProgress|\w+AgentPool: .*)$": "<running>",
    r".*\.azmk8s\.\w+$": "<host>",
}


def calls_of(source: str) -> list[Call]:
    return [call for call in CALLS if call["source"] == source]


def pools_in(call: Call) -> list[dict[str, Any]]:
    """The pools that an answer shows."""
    answer = call["response"] if isinstance(call["response"], dict) else {}
    return [record for record in answer.get("value", [answer]) if record.get("type", "").endswith("/agentPools")]


def put_cluster_of(sandbox: Sandbox, path: str, pool: dict[str, Any] | None) -> str:
    """An empty cluster at a recorded path, with the version and the network plugin of one of its pools."""
    subscription, resource_group, _, name = path.split("?")[0].split("/")[2:9:2]
    properties = pool["properties"] if pool else {}
    place = {"subscription": subscription, "resource_group": resource_group, "location": "westus2"}
    keys = {"version": "orchestratorVersion", "current_version": "currentOrchestratorVersion"}
    versions = {argument: properties.get(key) for argument, key in keys.items()}
    network = "kubenet" if properties.get("maxPods") == 110 else "overlay"
    return sandbox.aks.put_cluster(name, **place, **versions, network=network, system_pool=False)


class Replay:
    """Each operation is held until the recording shows its end."""

    def __init__(self, sandbox: Sandbox, calls: list[Call]) -> None:
        self.sandbox, self.calls, self.client = sandbox, calls, Client(sandbox)
        self.links: dict[str, str] = {}
        sandbox.aks.supersede_operations(every=0)
        sandbox.set_durations(create=0, update=0, roll=0, delete=0, termination=0)

    def put_earlier_pools(self, cluster: str) -> None:
        """The pools that were there before the first call, as they are first shown, but running and at rest."""
        seen = set()
        for call in self.calls:
            for pool in pools_in(call):
                if pool["name"] not in seen and call["status"] != 201:
                    sent = call["request"]["properties"] if call["request"] else pool["properties"]
                    at_rest = {
                        "provisioningState": "Succeeded",
                        "powerState": {"code": "Running"},
                        "count": sent["count"],
                    }
                    self.sandbox.aks.put_recorded_pool(pool | {"properties": pool["properties"] | at_rest}, cluster)
                seen.add(pool["name"])

    def differences(self) -> set[tuple[str, Any, Any]]:
        """The last part of each path that differs, with the recorded value and the sandbox's."""
        return {difference for call in self.calls for difference in _differences(_summary(call), self._send(call))}

    def _send(self, call: Call) -> dict[str, Any]:
        url, body = call["path"], call["request"]
        if call["method"] != "GET":
            for kind in ("create", "update", "roll", "delete"):
                self.sandbox.hold_next(kind)
        elif isinstance(call["response"], dict) and call["response"].get("status") == "Succeeded":
            self.sandbox.release()
        if body and "machineNames" in body:
            body = {"machineNames": self.sandbox.group(url.split("/")[-2]).nodes[: len(body["machineNames"])]}
        url = next((link for mark, link in self.links.items() if mark in url), self._own_machine(url))

        answer = self.client.send(call["method"], url, body)
        response = answer.json() if answer.content else None
        self.links |= {mark: answer.headers[name] for name, mark in LINK_HEADERS.items() if name in answer.headers}
        if response and "nextLink" in response:
            self.links["skipToken"] = response["nextLink"]
        return _summary({"status": answer.status_code, "headers": answer.headers, "response": response})

    def _own_machine(self, url: str) -> str:
        return re.sub(r"(?<=/machines/)[^?]+", lambda _: self.sandbox.group().nodes[0], url)


def _summary(call: Call) -> dict[str, Any]:
    links = {name: name in call["headers"] for name in LINK_HEADERS}
    return {"HTTP status": call["status"], **links, "body": call["response"]}


def _differences(recorded: Any, ours: Any, name: str = "") -> Iterator[tuple[str, Any, Any]]:
    if isinstance(recorded, dict) and isinstance(ours, dict):
        for key in recorded.keys() | ours.keys():
            yield from _differences(recorded.get(key, ABSENT), ours.get(key, ABSENT), key)
    elif isinstance(recorded, list) and isinstance(ours, list) and len(recorded) == len(ours):
        for pair in zip(recorded, ours, strict=True):
            yield from _differences(*pair, name)
    elif _essence(recorded) != _essence(ours):
        yield name, _essence(recorded), _essence(ours)


def _essence(value: Any) -> Any:
    if isinstance(value, dict | list):
        return json.dumps(value, sort_keys=True)
    if isinstance(value, str):
        for pattern, mark in INCIDENTAL.items():
            value = re.sub(pattern, mark, value)
    return value
