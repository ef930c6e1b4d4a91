"""Hosts on one machine: network and mount namespaces, joined by a switch that can fail them."""

import contextlib
import json
import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path


def lacking_for_a_network() -> list[str]:
    programs = ("unshare", "nsenter", "ip", "nft")
    return [name for name in programs if not shutil.which(name)] + ["root"] * (os.geteuid() != 0)


class Network(contextlib.ExitStack):
    """Nothing in it can reach this machine's own network, and it ends with this process."""

    def __init__(self, hosts: Sequence[str]) -> None:
        super().__init__()
        self.addresses = {host: f"10.0.0.{number}" for number, host in enumerate(hosts, 1)}
        self._holders = {host: self._new_namespaces() for host in ("switch", *hosts)}
        self._call("switch", "ip link add name fabric up type bridge")
        self._call("switch", "nft add table bridge faults")
        self._call("switch", "nft add counter bridge faults dropped")
        for host, address in self.addresses.items():
            # A host's port on the switch, and its chain of rules there, have its name.
            peer = f"peer name eth0 netns {self._holders[host]}"
            self._call("switch", f"ip link add name {host} up master fabric type veth {peer}")
            hook = "{ type filter hook forward priority 0; }"
            self._call("switch", f"nft add chain bridge faults {host} {hook}")
            self._call(host, f"ip address add {address}/24 dev eth0")
            self._call(host, "ip link set eth0 up")
            self._call(host, "ip link set lo up")

    def inside(self, host: str) -> list[str]:
        """Return the words that run a command on this host."""
        return ["nsenter", f"--target={self._holders[host]}", "--net", "--mount"]

    def hide(self, host: str, folder: Path) -> None:
        subprocess.run([*self.inside(host), "mount", "-t", "tmpfs", "tmpfs", folder], check=True)

    def sees(self, host: str, path: Path) -> bool:
        return Path(f"/proc/{self._holders[host]}/root", path.relative_to("/")).exists()

    def cut(self, host: str) -> None:
        self._call("switch", f"ip link set {host} down")

    def drop(self, host: str, percent: int, *, inward: bool = True, outward: bool = True) -> None:
        """Silently drop that share of the packets that go to the host, or come from it."""
        chosen = f"numgen random mod 100 <= {percent - 1}"
        for side in ["oifname"] * inward + ["iifname"] * outward:
            rule = f"{side} {host} ether type ip {chosen} counter name dropped drop"
            self._call("switch", f"nft add rule bridge faults {host} {rule}")

    def mend(self, host: str) -> None:
        self._call("switch", f"ip link set {host} up")
        self._call("switch", f"nft flush chain bridge faults {host}")

    def packets_dropped(self) -> int:
        listing = json.loads(self._call("switch", "nft --json list counter bridge faults dropped"))
        return int(listing["nftables"][-1]["counter"]["packets"])

    def _new_namespaces(self) -> int:
        """Return the id of a process that holds them until its input closes."""
        command = ["unshare", "--net", "--mount", "sh", "-c", "echo && exec cat"]
        holder = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.callback(holder.communicate)
        if not (holder.stdout and holder.stdout.readline()):
            raise OSError("unshare could not make namespaces.")
        return holder.pid

    def _call(self, host: str, command: str) -> str:
        return subprocess.check_output([*self.inside(host), *command.split()], text=True)
