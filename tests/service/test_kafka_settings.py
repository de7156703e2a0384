import pytest
from stream_svm.connectors.feed import UserError
from stream_svm.connectors.sources.kafka_settings import PASSWORD_VARIABLE, KafkaSettings

URL = "kafka://127.0.0.1:9092/labels"
SASL = "security.protocol=SASL_SSL\nsasl.mechanism=PLAIN\n"


def parse(tmp_path, text):
    (tmp_path / "client.properties").write_text(text)
    return KafkaSettings.parse([URL], tmp_path / "client.properties")


def test_an_address_may_list_brokers_and_topics():
    settings = KafkaSettings.parse(["kafka://a:1,[::1]:2/x,y", "kafka://[::1]:2,a:1/y,z"], None)
    assert (settings.servers, settings.topics) == (("a:1", "[::1]:2"), ("x", "y", "z"))


@pytest.mark.parametrize(
    "url",
    ["kafka://a:1", "kafka://a:1/", "kafka:///t", "kafka://a:99999/t", "kafka://me:hunter2@a:1/t"],
)
def test_a_bad_address_is_refused_without_its_password(url):
    with pytest.raises(UserError, match="kafka://") as refusal:
        KafkaSettings.parse([url], None)
    assert "hunter2" not in str(refusal.value)


def test_a_java_clients_file_is_read_as_it_is(tmp_path):
    jaas = "sasl.jaas.config=a.PlainLoginModule required \\\n  username='me' password=\"hunter2=\";"
    settings = parse(tmp_path, f"# a comment\nacks=all\n{SASL}{jaas}\n")
    options = settings.client_options()
    assert (options["sasl_plain_username"], options["sasl_plain_password"]) == ("me", "hunter2=")
    assert options["ssl_context"].check_hostname
    assert "hunter2" not in repr(settings)


def test_the_password_may_come_from_the_environment(tmp_path, monkeypatch):
    monkeypatch.setenv(PASSWORD_VARIABLE, "hunter2")
    options = parse(tmp_path, f"{SASL}sasl.username=me").client_options()
    assert options["sasl_plain_password"] == "hunter2"


@pytest.mark.parametrize(
    ("text", "remedy"),
    [
        ("hunter2", "NAME=VALUE"),
        ("sasl.password=hunter2", "set security.protocol"),
        ("security.protocol=PLAINTEXT\nsasl.password=hunter2", "does not use SASL"),
        ("security.protocol=SASL_SSL\nsasl.mechanism=hunter2", "SCRAM-SHA-256"),
        (f"{SASL}sasl.password=hunter2", "set sasl.username"),
        ("security.protocol=SSL\nssl.ca.location=absent.jks\nssl.key.password=hunter2", "PEM"),
    ],
)
def test_settings_that_cannot_work_are_refused_without_their_secrets(tmp_path, text, remedy):
    with pytest.raises(UserError, match=remedy) as refusal:
        parse(tmp_path, text).client_options()
    assert "hunter2" not in str(refusal.value)
