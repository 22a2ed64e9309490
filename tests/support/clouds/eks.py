"""AWS EKS, as the sandbox seeds it."""

from typing import Any

import boto3

from support import sandbox as seeded
from support.clouds.cloud import Cloud
from support.sandbox import Group, Sandbox


class Eks(Cloud):
    name = "eks"
    cluster_key = "cluster"
    base_block = {"cluster": seeded.CLUSTER_ARN}
    instance_types = ("m5.large", "m5.xlarge")
    older_version = "1.33"
    current_version = "1.34"
    roll = ({"version": older_version}, {"version": current_version})
    replacement = {"instanceTypes": [instance_types[1]]}
    example_config = {"cluster": seeded.CLUSTER_ARN}

    def environment(self, url: str) -> dict[str, str]:
        return {
            "AWS_ENDPOINT_URL": url,
            "AWS_REGION": seeded.REGION,
            "AWS_DEFAULT_REGION": seeded.REGION,
            "AWS_ACCESS_KEY_ID": seeded.ACCESS_KEY,
            "AWS_SECRET_ACCESS_KEY": seeded.SECRET_KEY,
        }

    def settings(self, url: str) -> dict[str, Any]:
        credentials = {"accessKey": seeded.ACCESS_KEY, "secretKey": seeded.SECRET_KEY}
        return {"aws": {"endpoint": url, "region": seeded.REGION, **credentials}}

    def import_ids(self, group: Group) -> list[str]:
        return [group.id, f"{group.cluster}:{group.name}"]

    def create_outside(self, sandbox: Sandbox, name: str) -> Group:
        client = boto3.client(
            "eks",
            endpoint_url=sandbox.url,
            region_name=seeded.REGION,
            aws_access_key_id=seeded.ACCESS_KEY,
            aws_secret_access_key=seeded.SECRET_KEY,
        )
        client.create_nodegroup(
            clusterName=seeded.CLUSTER,
            nodegroupName=name,
            nodeRole=seeded.NODE_ROLE_ARN,
            subnets=seeded.PRIVATE_SUBNETS[:2],
            instanceTypes=[self.instance_types[0]],
            scalingConfig={"minSize": 2, "desiredSize": 2, "maxSize": 2},
        )
        sandbox.wait_until(lambda: sandbox.group(name).status == "ACTIVE")
        return sandbox.group(name)
