"""The sandbox's DuploCloud actions, which tests/sandbox/src/clouds/duplo/README.md describes."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from support.sandbox import Sandbox

TOKEN = "sandbox-duplo-token"
WORKSPACE = "aaaaaaaaaaaaaaaaaaaaaaa0"
SCOPE = "aaaaaaaaaaaaaaaaaaaaaaa1"
RESOURCE_GROUP = "aaaaaaaaaaaaaaaaaaaaaaa2"
ENVIRONMENT = "aaaaaaaaaaaaaaaaaaaaaaa3"


class Duplo:
    """A workspace that an action names comes into being, with the cloud scope SCOPE."""

    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox = sandbox

    def _call(self, action: str, /, **arguments: Any) -> None:
        self._sandbox.call(f"duplo/{action}", **arguments)

    def put_token(self, token: str = TOKEN, *, expired: bool = False) -> None:
        """Register a token, expire it, or take it again."""
        self._call("put_token", token=token, expired=expired)

    def put_scope(self, scope: str, *, workspace: str = WORKSPACE) -> None:
        """Add a scope that leads to a cloud account."""
        self._call("put_scope", id=scope, workspace=workspace)

    def put_resource_group(
        self,
        resource_group: str = RESOURCE_GROUP,
        *,
        workspace: str = WORKSPACE,
        environment: str | None = None,
        has_cluster: bool = True,
        minor_version: int | None = None,
        endpoint: str | None = None,
        certificate_authority: str | None = None,
        kubernetes_token: str | None = None,
        access_has_authority: bool | None = None,
    ) -> None:
        """Change a resource group and its cluster, or add one that is like the seeded one unless told otherwise.

        `certificate_authority` is PEM in base64. `jitAccess` leaves it empty unless `access_has_authority`.
        """
        self._call(
            "put_resource_group",
            id=resource_group,
            workspace=workspace,
            environment=environment,
            has_cluster=has_cluster,
            minor_version=minor_version,
            endpoint=endpoint,
            certificate_authority=certificate_authority,
            kubernetes_token=kubernetes_token,
            access_has_authority=access_has_authority,
        )

    def delete_resource_group(self, resource_group: str = RESOURCE_GROUP, *, workspace: str = WORKSPACE) -> None:
        """Remove a resource group, its cluster and its node groups at once."""
        self._call("delete_resource_group", id=resource_group, workspace=workspace)

    def set_habits(
        self,
        *,
        largest_page: int | None = None,
        first_page: int | None = None,
        taint_effects: Literal["kubernetes", "aws"] | None = None,
        keeps_deprovisioned: bool | None = None,
        deprovisions_blocked: bool | None = None,
        empty_404: bool | None = None,
    ) -> None:
        """Choose what is not known of the real server. At first: 100, 1, "kubernetes", and the rest False."""
        self._call(
            "set_habits",
            largest_page=largest_page,
            first_page=first_page,
            taint_effects=taint_effects,
            keeps_deprovisioned=keeps_deprovisioned,
            deprovisions_blocked=deprovisions_blocked,
            empty_404=empty_404,
        )

    def set_fields(self, group_id: str, **fields: Any) -> None:
        """Replace top-level fields of a record, without provisioning anything."""
        self._call("set_fields", id=group_id, fields=fields)

    def resume(self, group_id: str) -> None:
        """Act as a person who approves, unblocks or retries the ticket: the work that stopped starts again."""
        self._call("resume", id=group_id)
