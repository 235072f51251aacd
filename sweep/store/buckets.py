"""A store's files in object storage."""

import contextlib
import errno
import functools
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any, TypeVar

from sweep.errors import ExpelledError, InputError, UnwritableError
from sweep.retrying import patiently
from sweep.store.layout import GATES

T = TypeVar("T")

_REQUEST_SECONDS = 30, 120, 480, 1920  # a request that runs out of time gets the next limit
_CREDENTIALS_LAST = timedelta(minutes=10)  # boto3 hands out none that expire sooner
_VARIABLE_PREFIX = {"s3": "AWS", "gs": "GOOGLE", "az": "AZURE"}
_CLIENT_OPTIONS = (
    *("allow_http", "allow_invalid_certificates", "connect_timeout"),
    *("proxy_url", "proxy_ca_certificate", "proxy_excludes"),
)
# Of the server's faults, 501 is a request that it does not know, and 507 is a full disk.
_PASSING_REPLIES = re.compile(r"408|429|(?!501|507)5\d\d|RequestTimeout|OperationAborted")
_ADVICE = "check the bucket, endpoint and credentials"

_answered: set[str] = set()  # the locations that this process has reached


@dataclass(frozen=True)
class Bucket:
    """A prefix in a bucket. Credentials come from each process's own environment.

    A gate is an object, which is looked for before each change.
    """

    location: str
    gate: str = "closed"

    def get(self, key: str) -> bytes | None:
        return self._request(lambda store: _get(store, key))

    def put(self, key: str, content: bytes, durable: bool = False) -> None:
        self._change(lambda store: store.put(key, content, use_multipart=False), gated=True)

    def delete(self, key: str) -> None:
        self._change(lambda store: _delete(store, key), gated=True)

    def names(self, prefix: str) -> list[str]:
        found = self._request(lambda store: store.list_with_delimiter(prefix or None))
        keys = [*found["common_prefixes"], *(entry["path"] for entry in found["objects"])]
        return [key.rpartition("/")[2] for key in keys]

    def walk(self, prefix: str) -> Iterator[str]:
        return iter(self._listing(prefix))

    def sizes(self, prefix: str, counts: Callable[[str], bool]) -> list[int]:
        return [size for key, size in self._listing(prefix).items() if counts(key)]

    def through(self, gate: str) -> "Bucket":
        return replace(self, gate=gate)

    def confirm(self) -> None:
        if self.get(f"{GATES}/{self.gate}") is None:
            raise ExpelledError(self.location)

    def open_gate(self, gate: str) -> None:
        self._change(lambda store: store.put(f"{GATES}/{gate}", b"open"), gated=False)

    def close_gate(self, gate: str) -> None:
        self._change(lambda store: _delete(store, f"{GATES}/{gate}"), gated=False)

    def _listing(self, prefix: str) -> dict[str, int]:
        def listed(store: Any) -> dict[str, int]:
            batches = store.list(prefix, chunk_size=1000)
            return {x["path"]: x["size"] for batch in batches for x in batch}

        return self._request(listed)

    def _change(self, change: Callable[[Any], object], gated: bool) -> None:
        def attempt(store: Any) -> None:
            if gated:  # at each attempt, for the store may have changed hands during a pause
                self.confirm()
            change(store)

        try:
            self._request(attempt)
        except OSError as error:
            raise UnwritableError(error.errno, error.strerror, self.location) from None

    def _request(self, request: Callable[[Any], T]) -> T:
        def attempt() -> T:
            store = _connect(self.location, limits[0])
            try:
                found = request(store)
            except _obstore_errors() as error:
                if "TimedOut" in str(error) and len(limits) > 1:
                    del limits[0]
                raise _fault(error, self.location) from None
            _answered.add(self.location)
            return found

        limits = list(_REQUEST_SECONDS)
        if is_new := self.location not in _answered:  # a worker may have been given no credentials
            patiently(self.location, lambda: _connect(self.location, limits[0]), briefly=True)
        # Unless a run has opened a gate there, silence is more often a mistyped endpoint.
        return patiently(self.location, attempt, briefly=is_new and self.gate == Bucket.gate)


class _BucketError(OSError):
    def __str__(self) -> str:
        return f"{self.filename}: {self.strerror}"


def _get(store: Any, key: str) -> bytes | None:
    with contextlib.suppress(FileNotFoundError):
        return bytes(store.get(key).bytes())
    return None


def _delete(store: Any, key: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        store.delete(key)


def _obstore_errors() -> tuple[type[Exception], ...]:
    from obstore.exceptions import BaseError

    return BaseError, FileNotFoundError


def _fault(error: Exception, location: str) -> OSError:
    """A server's reply can quote credentials, so only the kind of failure is passed on."""
    text = str(error)
    status, code = re.search(r"status code: (\d+[\w ]*)", text), re.search(r"<Code>(\w+)<", text)
    replies = [found[1] for found in (code, status) if found]
    if re.search("incorrectly configured region|AuthorizationHeaderMalformed", text):
        number, reason = errno.EINVAL, "the bucket is in another region; set AWS_REGION"
    elif "BadScheme" in text:
        number, reason = errno.EINVAL, "an http endpoint needs AWS_ALLOW_HTTP=true or its like"
    elif "ExpiredToken" in replies:  # boto3 renews them, but nothing renews the environment
        number = errno.EACCES if "AWS_ACCESS_KEY_ID" in os.environ else errno.EAGAIN
        reason = "the credentials have expired"
    elif any(map(_PASSING_REPLIES.match, replies)):
        number, reason = errno.EAGAIN, replies[0]
    elif replies:
        number, reason = errno.EACCES, f"{replies[0]}; {_ADVICE}"
    else:
        number, reason = errno.ETIMEDOUT, f"no answer; {_ADVICE}"
    return _BucketError(number, reason, location)


@functools.lru_cache(maxsize=16)
def _connect(location: str, seconds: int) -> Any:
    """obstore's view of a location, without retries of its own."""
    try:
        import obstore.store

        scheme = location.partition(":")[0]
        provider = _aws_credentials(location) if scheme == "s3" else None
    except ImportError:
        raise InputError("store: cloud storage needs the extra: metropolis-sweep[cloud]") from None
    # Given one client option, obstore no longer reads the others from the environment.
    variables = {key: f"{_VARIABLE_PREFIX[scheme]}_{key.upper()}" for key in _CLIENT_OPTIONS}
    options: Any = {key: os.environ[name] for key, name in variables.items() if name in os.environ}
    try:
        return obstore.store.from_url(
            location,
            client_options=options | {"timeout": timedelta(seconds=seconds)},
            retry_config={"max_retries": 0},
            credential_provider=provider,
        )
    except _obstore_errors():
        raise InputError(f"store: the settings for {location} are incomplete; {_ADVICE}") from None


def _aws_credentials(location: str) -> Any:
    """obstore reads keys from the environment. ``~/.aws``, profiles and SSO take boto3."""
    if os.environ.keys() & {"AWS_ACCESS_KEY_ID", "AWS_SKIP_SIGNATURE"}:
        return None
    import boto3
    from obstore.auth import boto3 as auth

    try:
        session = boto3.Session(region_name=os.environ.get("AWS_REGION"))
        provider = auth.Boto3CredentialProvider(session, ttl=_CREDENTIALS_LAST)
        provider()
    except Exception as error:  # its text could quote a file of credentials
        kind = "none found" if type(error) is ValueError else type(error).__name__
        reason = f"no AWS credentials ({kind}); log in, or set AWS_PROFILE or AWS_ACCESS_KEY_ID"
        raise OSError(errno.EAGAIN, reason, location) from None
    return provider
