"""Faults and security, on brokers that these tests may stop."""

import shutil
import subprocess

import pytest
from kafka.admin import ScramMechanism, UserScramCredentialUpsertion

from tests.broker import Broker
from tests.service.feeds import (
    count_by_teacher,
    labels_by_teacher,
    learn,
    records,
    refusal,
    start_service,
    stop,
)
from tests.support import free_port, require, run_cli, wait_until

PASSWORD = "correct-horse-battery"


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    """A broker with a second listener, which wants SASL over TLS, and a client certificate."""
    folder, port, secure, controller = (tmp_path_factory.mktemp("kafka"), *_ports(3))
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    subject = "-subj", "/CN=broker", "-addext", "subjectAltName=IP:127.0.0.1"
    request = "req", "-x509", "-newkey", "rsa:2048", "-nodes", *subject
    files = "-keyout", key, "-out", certificate
    subprocess.run([require("openssl"), *request, *files], check=True, capture_output=True)
    (folder / "keystore.pem").write_text(key.read_text() + certificate.read_text())
    listeners = {"PLAINTEXT": port, "SASL_SSL": secure, "CONTROLLER": controller}
    jaas = "listener.name.sasl_ssl.{}.sasl.jaas.config=org.apache.kafka.common.security.{};"
    settings = [
        "listeners=" + ",".join(f"{name}://127.0.0.1:{p}" for name, p in listeners.items()),
        f"controller.quorum.voters=1@127.0.0.1:{controller}",
        "listener.security.protocol.map=PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT",
        "ssl.keystore.type=PEM",
        f"ssl.keystore.location={folder / 'keystore.pem'}",
        "ssl.truststore.type=PEM",
        f"ssl.truststore.location={certificate}",
        "listener.name.sasl_ssl.ssl.client.auth=required",
        "sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-512",
        jaas.format("plain", f'plain.PlainLoginModule required user_reader="{PASSWORD}"'),
        jaas.format("scram-sha-512", "scram.ScramLoginModule required"),
    ]
    with Broker(folder, *settings, port=port) as broker:
        broker.secure, broker.controller, broker.certificate = secure, controller, certificate
        yield broker


def _ports(count):
    return [free_port() for _ in range(count)]


def test_sasl_over_tls_and_no_secret_in_any_output(tmp_path, broker):
    topic, state, config = broker.topic(), tmp_path / "state", tmp_path / "client.properties"
    broker.send(topic, records(200))
    with broker.admin() as admin:
        scram = UserScramCredentialUpsertion("reader", ScramMechanism.SCRAM_SHA_512, PASSWORD)
        admin.alter_user_scram_credentials([scram])

    def run(mechanism="PLAIN", password=PASSWORD, authority=broker.certificate):
        config.write_text(
            f"security.protocol=SASL_SSL\nsasl.mechanism={mechanism}\nsasl.username=reader\n"
            f"sasl.password={password}\nssl.keystore.location={broker.folder / 'keystore.pem'}\n"
            + (f"ssl.ca.location={authority}\n" if authority else "")
        )
        url = f"kafka://127.0.0.1:{broker.secure}/{topic}"
        options = "--kafka-config", config, "--until-end", "--listen", "off"
        done = run_cli("run", url, "--state", state, *options, check=False)
        assert PASSWORD not in done.stdout + done.stderr
        return done

    assert "SaslAuthenticationFailed" in run(password=PASSWORD + "?").stderr
    assert "CERTIFICATE_VERIFY_FAILED" in run(authority=None).stderr
    assert "Learned 200 labels" in run().stdout
    broker.send(topic, records(50))
    assert "Learned 250 labels" in run("SCRAM-SHA-512").stdout
    assert not any(PASSWORD.encode() in path.read_bytes() for path in state.iterdir())


def test_reading_follows_the_leader_when_one_of_two_brokers_stops(tmp_path, broker, spawn):
    port, feed, state = free_port(), records(1200), tmp_path / "state"
    joining = (
        "process.roles=broker",
        "node.id=2",
        f"listeners=PLAINTEXT://127.0.0.1:{port}",
        f"controller.quorum.voters=1@127.0.0.1:{broker.controller}",
    )
    with Broker(tmp_path / "second", *joining, port=port) as second:
        topic = broker.topic(4, replication_factor=2)
        broker.send(topic, feed[:600])
        service = start_service(spawn, second.url(topic), state)
        service.reaches("labels_total", 600)
        second.stop()
    broker.send(topic, feed[600:])
    service.reaches("labels_total", 1200)
    stop(service)
    assert labels_by_teacher(state) == count_by_teacher(feed)


def test_a_service_outlasts_a_restart_and_notices_a_log_that_lost_records(tmp_path, broker, spawn):
    steady, shortened, feed = broker.topic(2), broker.topic(), records(900)
    broker.send(steady, feed[:400])
    broker.send(shortened, records(100))
    learn(broker.url(shortened), tmp_path / "shortened")
    early = start_service(spawn, broker.url(steady), tmp_path / "early")
    early.reaches("labels_total", 400)
    broker.stop()
    late = start_service(spawn, broker.url(steady), tmp_path / "late")
    wait_until(lambda: "Waiting for Kafka" in early.log() and "Waiting for Kafka" in late.log())
    shutil.rmtree(broker.folder / f"data/{shortened}-0")  # as after losing a disk
    broker.start()
    broker.send(steady, feed[400:])
    for name, service in {"early": early, "late": late}.items():
        service.reaches("labels_total", 900)
        stop(service)
        assert labels_by_teacher(tmp_path / name) == count_by_teacher(feed)
    broker.send(shortened, records(150, seed=1))  # so that offset 100 exists again
    assert "truncated" in refusal(broker.url(shortened), tmp_path / "shortened")
