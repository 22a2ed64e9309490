"""What EC2 holds of generated launch templates, read with boto3 and Python's own parsers."""

import base64
import email
import email.policy

import yaml

from support import sandbox_eks as seeded
from support.values import Secret

NODE_CONFIG = "application/node.eks.aws"
KEY = "arn:aws:kms:us-east-1:111111111111:key/disks"
ONE_ZONE = {"subnetIds": seeded.PRIVATE_SUBNETS[:1]}
SCRIPT = "#!/bin/bash\necho hunter2 > /etc/token\n"
IN_PLACE = {"upgrade": {"strategy": "IN_PLACE"}}
REPLACE = {"upgrade": {"strategy": "REPLACE"}}
# With it a group keeps its template when another setting is removed.
BASE = {"rootVolume": {"encrypted": True}}

EVERY_SETTING = {
    "rootVolume": {"type": "gp3", "iops": 4000, "throughput": 250, "kmsKeyId": KEY},
    "volumes": [{"deviceName": "/dev/xvdf", "sizeGb": 200, "type": "io2", "iops": 5000}],
    "metadataOptions": {"hopLimit": 2},
    "securityGroupIds": ["sg-0123456789abcdef0"],
    "instanceTags": {"cost-centre": "a&b <c>"},
    "kubelet": {"maxPods": 110},
    "userData": Secret(SCRIPT),
    "detailedMonitoring": True,
    "placementGroup": seeded.SPREAD_PLACEMENT,
    "capacityReservation": {"preference": "none"},
}


def custom_image(family):
    return {"imageId": seeded.IMAGES[family], "imageFamily": family}


def names(ec2):
    return [template["LaunchTemplateName"] for template in ec2.describe_launch_templates()["LaunchTemplates"]]


def data_of(ec2, record):
    """The data of the version that a group has, given EKS's record of it."""
    reference = record["launchTemplate"]
    found = ec2.describe_launch_template_versions(LaunchTemplateId=reference["id"], Versions=[reference["version"]])
    return found["LaunchTemplateVersions"][0]["LaunchTemplateData"]


def disks(data):
    return {mapping["DeviceName"]: mapping["Ebs"] for mapping in data["BlockDeviceMappings"]}


def instance_tags(data):
    lists = data.get("TagSpecifications", [])
    return {each["ResourceType"]: {tag["Key"]: tag["Value"] for tag in each["Tags"]} for each in lists}


def user_data(data):
    return base64.b64decode(data["UserData"]).decode()


def mime_parts(data):
    """The type and the text of each part of the user data."""
    message = email.message_from_bytes(base64.b64decode(data["UserData"]), policy=email.policy.strict)
    assert message.get_content_type() == "multipart/mixed"
    return [(part.get_content_type(), part.get_payload(decode=True).decode()) for part in message.iter_parts()]


def node_config(data):
    kind, text = mime_parts(data)[-1]
    assert kind == NODE_CONFIG
    return yaml.safe_load(text)


def assert_has_every_setting(data, *security_groups):
    assert disks(data) == {
        "/dev/xvda": {
            **{"VolumeSize": 80, "VolumeType": "gp3", "Iops": 4000, "Throughput": 250},
            **{"Encrypted": True, "KmsKeyId": KEY, "DeleteOnTermination": True},
        },
        "/dev/xvdf": {
            "VolumeSize": 200,
            "VolumeType": "io2",
            "Iops": 5000,
            "Encrypted": True,
            "DeleteOnTermination": True,
        },
    }
    assert data["MetadataOptions"] == {
        "HttpEndpoint": "enabled",
        "HttpTokens": "required",
        "HttpPutResponseHopLimit": 2,
    }
    assert sorted(data["SecurityGroupIds"]) == ["sg-0123456789abcdef0", *security_groups]
    for kind in ("instance", "volume", "network-interface"):
        assert instance_tags(data)[kind] == {"cost-centre": "a&b <c>"}
    assert mime_parts(data)[0] == ("text/x-shellscript", SCRIPT)
    assert node_config(data)["spec"] == {"kubelet": {"config": {"maxPods": 110}}}
    assert (data["Monitoring"], data["Placement"]) == ({"Enabled": True}, {"GroupName": seeded.SPREAD_PLACEMENT})
    assert data["CapacityReservationSpecification"] == {"CapacityReservationPreference": "none"}
    assert data["KeyName"] == "ops"
    assert "ImageId" not in data
