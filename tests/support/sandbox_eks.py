"""The AWS actions of the sandbox's control API, and what is seeded there."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from support.sandbox import Sandbox

ACCOUNT = "111111111111"
ACCESS_KEY = "AKIASANDBOX000000001"
OTHER_ACCOUNT = "222222222222"
OTHER_ACCESS_KEY = "AKIASANDBOX000000002"
SECRET_KEY = "sandbox-secret"
REGION = "us-east-1"
CLUSTER = "demo"
CLUSTER_ARN = f"arn:aws:eks:{REGION}:{ACCOUNT}:cluster/{CLUSTER}"
OTHER_CLUSTER_ARN = f"arn:aws:eks:{REGION}:{OTHER_ACCOUNT}:cluster/{CLUSTER}"
NODE_ROLE_ARN = f"arn:aws:iam::{ACCOUNT}:role/demo-nodes"
VPC = "vpc-demo"
PRIVATE_SUBNETS = ["subnet-private-a", "subnet-private-b", "subnet-private-c"]
PUBLIC_SUBNETS = ["subnet-public-a", "subnet-public-b", "subnet-public-c"]
ISOLATED_SUBNETS = ["subnet-isolated-a", "subnet-isolated-b", "subnet-isolated-c"]
CLUSTER_SECURITY_GROUP = "sg-0c1a57e2000000001"
# By family. The one for CUSTOM has its root on /dev/sda1, with 30 GiB.
IMAGES = {
    "AL2023": "ami-0a1200000000000a1",
    "BOTTLEROCKET": "ami-0b0771e0000000001",
    "WINDOWS": "ami-0d1d0e50000000001",
    "CUSTOM": "ami-0c0570e0000000001",
}
NEWER_IMAGE = "ami-0a1200000000000a2"
CLUSTER_PLACEMENT, SPREAD_PLACEMENT = "close", "apart"
# For m5.large and for p5.48xlarge, in the first zone.
RESERVATION, CAPACITY_BLOCK = "cr-0123456789abcdef0", "cr-0b10c000000000001"


class Eks:
    """The AWS actions. Each also takes `account` and `region`, which default to ACCOUNT and REGION."""

    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox = sandbox

    def _call(self, action: str, /, **arguments: Any) -> Any:
        return self._sandbox.call(f"eks/{action}", **arguments)

    def put_cluster(
        self,
        name: str = CLUSTER,
        *,
        version: str | None = None,
        status: str | None = None,
        ip_family: str | None = None,
        auto_mode: bool | None = None,
        vpc: str | None = None,
        subnets: Sequence[str] | None = None,
        endpoint: str | None = None,
        certificate_authority: str | None = None,
        **scope: str,
    ) -> str:
        """Change a cluster, or add one that is like `demo` unless told otherwise. Returns its ARN."""
        network = {"ip_family": ip_family, "vpc": vpc, "subnets": subnets}
        access = {"endpoint": endpoint, "certificate_authority": certificate_authority}
        settings = {"version": version, "status": status, "auto_mode": auto_mode}
        return str(self._call("put_cluster", name=name, **settings, **network, **access, **scope))

    def delete_cluster(self, name: str = CLUSTER, **scope: str) -> None:
        """Remove a cluster and its groups at once."""
        self._call("delete_cluster", name=name, **scope)

    def put_subnet(
        self,
        subnet_id: str,
        *,
        zone: str = f"{REGION}a",
        vpc: str = VPC,
        map_public_ip: bool = False,
        tags: Mapping[str, str] | None = None,
        **scope: str,
    ) -> None:
        """Add or replace a subnet. Until a route table names it, it uses its VPC's main one (isolated in VPC)."""
        self._call("put_subnet", id=subnet_id, zone=zone, vpc=vpc, map_public_ip=map_public_ip, tags=tags, **scope)

    def put_route_table(
        self,
        table_id: str,
        *,
        default_route: str | None = None,
        subnets: Sequence[str] = (),
        vpc: str = VPC,
        main: bool = False,
        **scope: str,
    ) -> None:
        """Add or replace a route table. `default_route` is the target of 0.0.0.0/0: `igw-…`, `nat-…` or `tgw-…`."""
        self._call(
            "put_route_table", id=table_id, default_route=default_route, subnets=subnets, vpc=vpc, main=main, **scope
        )

    def create_launch_template(
        self, name: str, *, instance_type: str | None = None, image_id: str | None = None, **scope: str
    ) -> str:
        """Create a launch template at version 1. Returns its id."""
        return str(
            self._call("create_launch_template", name=name, instance_type=instance_type, image_id=image_id, **scope)
        )

    def add_launch_template_version(
        self, template_id: str, *, instance_type: str | None = None, image_id: str | None = None, **scope: str
    ) -> int:
        """Add a version that holds only what is given, and leave the default alone. Returns its number."""
        data = {"instance_type": instance_type, "image_id": image_id}
        return int(self._call("add_launch_template_version", id=template_id, **data, **scope))

    def set_default_launch_template_version(self, template_id: str, version: int, **scope: str) -> None:
        """Move `$Default`."""
        self._call("set_default_launch_template_version", id=template_id, version=version, **scope)

    def untag_launch_template(self, template_id: str, **scope: str) -> None:
        """Take all tags off a launch template."""
        self._call("untag_launch_template", id=template_id, **scope)

    def releases(self, version: str = "1.34") -> list[str]:
        """The Amazon Linux releases of a Kubernetes version, oldest first. There are two at first."""
        return list(self._call("releases", version=version))

    def publish_release(self, version: str = "1.34") -> str:
        """Publish a newer AMI for every Kubernetes version. Returns the Amazon Linux release for `version`."""
        return str(self._call("publish_release", version=version))

    def set_ssm_lag(self, releases: int) -> None:
        """Make SSM name an older release than EKS's newest. With as many as there are, it has no parameter."""
        self._call("set_ssm_lag", releases=releases)

    def set_scaling_delays(self, **seconds: float) -> None:
        """Set some of Auto Scaling's delays, which the sandbox's page on AWS lists, and reset the others."""
        self._call("set_scaling_delays", **seconds)

    def set_role_propagation(self, seconds: float) -> None:
        """Make EKS refuse a role for this long after CreateRole (0 at first)."""
        self._call("set_role_propagation", seconds=seconds)

    def set_group_quota(self, groups: int) -> None:
        """Set how many groups a cluster may have (30 at first)."""
        self._call("set_group_quota", groups=groups)

    def set_page_size(self, items: int) -> None:
        """Cap the pages of every list, so that a client must follow the tokens."""
        self._call("set_page_size", items=items)

    def set_health(self, group_id: str, code: str | None, message: str = "") -> None:
        """Make a group DEGRADED with this health issue or, with None, ACTIVE again."""
        self._call("set_health", id=group_id, code=code, message=message)

    def set_version_skew(self, minors: int) -> None:
        """Set how far a new group may trail its cluster (3 at first). EKS's API reference says 0."""
        self._call("set_version_skew", minors=minors)

    def overlay_record(self, group_id: str, fields: Mapping[str, Any]) -> None:
        """Lay these over what DescribeNodegroup says of a group. Objects are merged, and None removes a field."""
        self._call("overlay_record", id=group_id, fields=fields)

    def hide_group(self, group_id: str) -> None:
        """Answer DescribeNodegroup of this group with 403."""
        self._call("hide_group", id=group_id)

    def roles(self, **scope: str) -> list[dict[str, Any]]:
        """The IAM roles, `demo-nodes` included: name, arn, path, trust_policy, tags, boundary, attached, inline."""
        return list(self._call("roles", **scope))

    def put_credentials(
        self,
        access_key: str,
        secret_key: str = SECRET_KEY,
        *,
        session_token: str | None = None,
        expires_in: float | None = None,
        **scope: str,
    ) -> None:
        """Register or replace credentials. `expires_in=0` expires them now."""
        keys = {"access_key": access_key, "secret_key": secret_key, "session_token": session_token}
        self._call("put_credentials", expires_in=expires_in, **keys, **scope)

    def set_session_lifetime(self, seconds: float) -> None:
        """Cap the life of the credentials that STS issues from now on."""
        self._call("set_session_lifetime", seconds=seconds)
