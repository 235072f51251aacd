"""Hosts with networks of their own, as network namespaces."""

import contextlib
import secrets
from dataclasses import dataclass

from tests.services.helpers import output


@dataclass(frozen=True)
class Host:
    """Its `ib0` reaches the other hosts. Its `eth0` has the default route, and reaches nothing."""

    name: str
    number: int
    switch: str

    @property
    def address(self):
        return f"10.1.0.{self.number}"

    @property
    def inside(self):
        """What to put before a command, to run it on this host."""
        return ["ip", "netns", "exec", self.name]

    def plug(self, state):
        """Set its port of the switch "up" or "down"."""
        _ip(self.switch, f"link set port{self.number} {state}")

    def peers(self):
        """The addresses to which it has a TCP connection."""
        listed = output(*self.inside, "ss", "-Htn4", "state", "established")
        return {line.split()[3].rpartition(":")[0] for line in listed.splitlines()}


@contextlib.contextmanager
def hosts(count):
    with contextlib.ExitStack() as stack:
        switch, *names = (stack.enter_context(_namespace()) for _ in range(count + 1))
        _ip(switch, "link add name switch up type bridge")
        yield [_wired(Host(name, number, switch)) for number, name in enumerate(names, 1)]


@contextlib.contextmanager
def _namespace():
    output("ip", "netns", "add", name := f"sweep-{secrets.token_hex(4)}")
    try:
        yield name
    finally:
        output("ip", "netns", "delete", name)


def _wired(host):
    port = f"port{host.number}"
    _ip(
        host.switch,
        f"link add name {port} type veth peer name ib0 netns {host.name}",
        f"link set {port} master switch up",
    )
    _ip(
        host.name,
        "link add name eth0 type veth peer name nowhere",
        f"address add {host.address}/24 dev ib0",
        f"address add 10.2.{host.number}.2/24 dev eth0",
        *(f"link set {name} up" for name in ("lo", "ib0", "eth0", "nowhere")),
        f"route add default via 10.2.{host.number}.1",
    )
    return host


def _ip(namespace, *commands):
    for line in commands:
        output("ip", "-netns", namespace, *line.split())
