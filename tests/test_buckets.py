"""Faults of a bucket, from a stand-in for S3 on loopback."""

import http.server
import os
import secrets
import socket
import threading
from types import SimpleNamespace

import pytest

from sweep import retrying
from sweep.errors import ExpelledError, UnavailableError
from sweep.store import buckets
from sweep.store.claim import SILENCE, Claim
from sweep.store.files import files_at
from tests.helpers import wait_for, write


@pytest.fixture
def s3(monkeypatch):
    """Keeps objects. Each of its `faults` answers one request: a status and code, or a function."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            s3.signatures.append(self.headers["Authorization"])
            fault = s3.faults.pop(0) if s3.faults else None
            if callable(fault):
                fault()
            elif fault:
                self.reply(fault[0], f"<Error><Code>{fault[1]}</Code>dummy-secret</Error>".encode())
            elif self.command == "PUT":
                s3.objects[self.path] = content
                self.reply(200, b"")
            else:
                self.reply(200 if self.path in s3.objects else 404, s3.objects.get(self.path, b""))

        do_PUT = do_GET

        def reply(self, status, content):
            self.send_response(status)
            self.send_header("Content-Length", len(content))
            self.send_header("ETag", "1")
            self.send_header("Last-Modified", self.date_time_string())
            self.end_headers()
            self.wfile.write(content)

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            monkeypatch.delenv(name)
        settings = {
            "ENDPOINT_URL": f"http://127.0.0.1:{server.server_port}",
            "ALLOW_HTTP": "true",
            "ACCESS_KEY_ID": "dummy",
            "SECRET_ACCESS_KEY": "dummy-secret",
            "EC2_METADATA_DISABLED": "true",
            "CONFIG_FILE": "config",
            "SHARED_CREDENTIALS_FILE": "credentials",
        }
        for name, value in settings.items():
            monkeypatch.setenv(f"AWS_{name}", value)
        monkeypatch.setattr(retrying, "FIRST_PAUSE", 1e-4)
        files = files_at(f"s3://bucket/{secrets.token_hex(4)}")
        s3 = SimpleNamespace(
            objects={}, faults=[], signatures=[], files=files, run=files.through("g")
        )
        yield s3
        server.shutdown()


def hang_up():
    pass


def test_throttling_and_outages_pass(s3):
    faults = [(503, "SlowDown"), (429, "Rate"), (500, "Internal"), (400, "RequestTimeout"), hang_up]
    s3.run.open_gate("g")
    s3.faults += [step for fault in faults * 3 for step in (None, fault)]  # the gate, then the put
    s3.run.put("key", b"content")
    s3.faults += faults * 3
    assert s3.files.get("key") == b"content"
    assert not s3.faults


def test_a_run_that_lost_its_store_during_a_pause_writes_nothing(s3):
    s3.run.open_gate("g")
    s3.faults += [None, s3.objects.clear]
    with pytest.raises(ExpelledError):
        s3.run.put("key", b"late")
    assert not s3.objects


def test_a_slow_request_gets_more_time(s3, monkeypatch):
    monkeypatch.setattr(buckets, "_REQUEST_SECONDS", (0.05, 60))
    limits, connect = [], buckets._connect
    monkeypatch.setattr(buckets, "_connect", lambda *x: limits.append(x[1]) or connect(*x))
    s3.faults += [lambda: wait_for(lambda: 60 in limits)]
    assert s3.run.get("key") is None
    assert limits[-1] == 60


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ((403, "AccessDenied"), "AccessDenied; check the bucket"),
        ((404, "NoSuchBucket"), "NoSuchBucket; check the bucket"),
        ((400, "ExpiredToken"), "the credentials have expired"),
        # For a server's errors, an older obstore passes on only the name of the status.
        ((507, "XMinioStorageFull"), "XMinioStorageFull|507 Insufficient Storage"),
        ((501, "NotImplemented"), "NotImplemented|501 Not Implemented"),
        ((301, "PermanentRedirect"), "another region; set AWS_REGION"),
        ((400, "AuthorizationHeaderMalformed"), "another region; set AWS_REGION"),
    ],
)
def test_lasting_faults_are_named_at_once(s3, fault, message):
    for request in lambda: s3.run.open_gate("g"), lambda: s3.files.names(""):
        s3.faults, s3.signatures = [fault], []
        with pytest.raises(OSError, match=message) as raised:
            request()
        assert "dummy" not in str(raised.value)
        assert len(s3.signatures) == 1


def test_a_claim_is_rewritten_at_a_rate_that_buckets_allow(s3, monkeypatch):
    held, pauses = Claim(s3.files), []
    monkeypatch.setattr(held._ended, "wait", lambda seconds: pauses.append(seconds) or True)
    held._keep_beating()
    assert 2 <= pauses[0] <= SILENCE / 3


def test_plain_http_must_be_allowed(s3, monkeypatch):
    monkeypatch.delenv("AWS_ALLOW_HTTP")
    with pytest.raises(OSError, match="AWS_ALLOW_HTTP"):
        s3.run.get("key")


@pytest.mark.timeout(100)
def test_an_endpoint_that_has_never_answered_is_given_up_soon(s3, monkeypatch):
    monkeypatch.setattr(retrying, "BRIEF_PATIENCE", 0)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        with pytest.raises(UnavailableError, match="no answer; check the bucket, endpoint"):
            s3.files.get("key")


def test_a_profile_gives_the_credentials_and_the_region(s3, monkeypatch):
    write("credentials", "[lab]\naws_access_key_id = dummy-lab\naws_secret_access_key = dummy\n")
    write("config", "[profile lab]\nregion = eu-north-1\n")
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    monkeypatch.setattr(retrying, "BRIEF_PATIENCE", 0)
    monkeypatch.setenv("AWS_PROFILE", "mistyped")
    monkeypatch.setattr(retrying, "PATIENCE", 0.5)
    for files in s3.files, s3.run:  # a driver's and a worker's
        with pytest.raises(UnavailableError, match=r"credentials \(ProfileNotFound\).* 0\.0 s"):
            files.get("key")
    monkeypatch.setenv("AWS_PROFILE", "lab")
    assert s3.files.get("key") is None
    assert "Credential=dummy-lab/" in s3.signatures[0]
    assert "/eu-north-1/" in s3.signatures[0]
