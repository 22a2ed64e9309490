"""The host, the token and TLS."""

import datetime
import http.server
import ipaddress
import json
import ssl
import threading

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from support import sandbox_duplo as seeded
from support.checks import assert_mentions


def test_the_preview_says_where_the_group_goes(resource, sandbox, cloud):
    log = resource.preview(cloud.inputs()).log

    assert_mentions(log, sandbox.url, seeded.WORKSPACE, seeded.RESOURCE_GROUP)


def test_the_lower_case_variables_and_a_trailing_slash_work(resource, environment, sandbox, cloud):
    environment |= {"DUPLO_HOST": "", "duplo_host": f"{sandbox.url}/", "duplo_token": environment.pop("DUPLO_TOKEN")}

    resource.up(cloud.inputs())

    assert resource.id == sandbox.group().id


@pytest.mark.parametrize(("variable", "setting"), [("DUPLO_HOST", "duplo.host"), ("DUPLO_TOKEN", "duplo.token")])
def test_a_missing_variable_is_named_with_its_setting(resource, environment, sandbox, cloud, variable, setting):
    del environment[variable]

    assert_mentions(resource.preview(cloud.inputs(), fails=True).problems, variable, setting)
    assert sandbox.requests() == []


def test_a_wrong_token_shows_the_servers_challenge(resource, environment, cloud):
    environment["DUPLO_TOKEN"] = "canary-token"

    problems = resource.preview(cloud.inputs(), fails=True).problems

    assert_mentions(problems, "401", "not valid", "DUPLO_TOKEN")
    assert "canary" not in problems


@pytest.mark.parametrize(
    "body",
    [
        lambda reason: {"success": False, "message": "Validation error", "errors": {"name": [reason]}},
        lambda reason: {"Message": reason},
        lambda reason: {"title": "Bad Request", "status": 400, "detail": reason},
        lambda reason: reason,
    ],
    ids=["envelope", "Message", "problem details", "bare string"],
)
def test_every_shape_of_error_gives_its_reason_without_the_token(resource, sandbox, cloud, body):
    sandbox.respond("CreateRecord", 400, json.dumps(body(f"no licence for {seeded.TOKEN}")))

    problems = resource.up(cloud.inputs(), fails=True).problems

    assert "no licence" in problems
    assert seeded.TOKEN not in problems


def write_self_signed_certificate(folder):
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "portal")])
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    certificate = builder.add_extension(address, critical=False).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    (folder / "portal.crt").write_bytes(certificate.public_bytes(pem))
    (folder / "portal.key").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )


@pytest.fixture
def portal_requests(environment, tmp_path):
    """Points DUPLO_HOST at an empty workspace behind a self-signed certificate, and gives the paths asked of it."""
    paths = []

    class EmptyWorkspace(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            paths.append(self.path)
            body = json.dumps({"data": {"items": [], "spec": {"clusterId": "demo"}}}).encode()
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    write_self_signed_certificate(tmp_path)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "portal.crt", tmp_path / "portal.key")
    with http.server.HTTPServer(("127.0.0.1", 0), EmptyWorkspace) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        environment["DUPLO_HOST"] = f"https://127.0.0.1:{server.server_port}"
        yield paths
        server.shutdown()


def test_only_the_setting_turns_verification_off(resource, engine, environment, cloud, portal_requests):
    environment |= {"SSL_NO_VERIFY": "true", "ssl_no_verify": "true"}

    assert_mentions(resource.preview(cloud.inputs(), fails=True).problems, "SSL_CERT_FILE", "duplo.sslNoVerify")
    assert portal_requests == []

    engine.config = {"duplo": {"sslNoVerify": True}}
    resource.preview(cloud.inputs())
    assert portal_requests


def test_a_private_authority_is_trusted_through_ssl_cert_file(resource, environment, cloud, portal_requests, tmp_path):
    environment["SSL_CERT_FILE"] = str(tmp_path / "portal.crt")

    resource.preview(cloud.inputs())

    assert portal_requests
