# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""A real sshd on loopback, with its own keys and configuration."""

import contextlib
import os
import shlex
import socket
import subprocess
import time
from pathlib import Path

from tests.support.needs import need, need_tools


def _free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextlib.contextmanager
def sshd(directory, sudoers=None):
    """Yield a value for SEEKSCOPE_SSH that reaches the server as "one" or "two", but not "down".

    With `sudoers`, it also knows the ordinary user "tester", and that is sudo's policy. Both
    exist only in the server's own mount namespace.
    """
    need(os.geteuid() == 0, "needs root")
    need_tools("ssh", "ssh-keygen", "/usr/sbin/sshd")
    for key in ("host", "user"):
        subprocess.run(
            ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", directory / key], check=True
        )
    port = _free_port()
    (directory / "sshd_config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {directory}/host\nPidFile none\nUsePAM no\n"
        f"AuthorizedKeysCommand /bin/cat {directory}/user.pub\nAuthorizedKeysCommandUser root\n"
        "AuthorizedKeysFile none\nPasswordAuthentication no\nLogLevel ERROR\n"
        f"SetEnv PATH={os.environ['PATH']}\n"
    )
    (directory / "known_hosts").write_text(f"test {(directory / 'host.pub').read_text()}")
    os.makedirs("/run/sshd", exist_ok=True)
    # A socket that is bound but does not listen refuses connections, and keeps its port taken.
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        (directory / "ssh_config").write_text(
            f"Host down\nPort {closed.getsockname()[1]}\n"
            f"Host *\nHostName 127.0.0.1\nPort {port}\nIdentityFile {directory}/user\n"
            f"IdentitiesOnly yes\nIdentityAgent none\nBatchMode yes\nHostKeyAlias test\n"
            f"UserKnownHostsFile {directory}/known_hosts\n"
        )
        command = ["/usr/sbin/sshd", "-D", "-f", directory / "sshd_config"]
        wrapper = [] if sudoers is None else _with_tester(directory, sudoers)
        server = subprocess.Popen([*wrapper, *command])
        try:
            _await_port(server, port)
            yield shlex.join(["ssh", "-F", str(directory / "ssh_config")])
        finally:
            server.terminate()
            server.wait()


def _with_tester(directory, sudoers):
    need_tools("sudo", "unshare")
    tester = "tester:*:54321:65534::/:/bin/sh\n"
    (directory / "passwd").write_text(Path("/etc/passwd").read_text() + tester)
    (directory / "sudoers").write_text(f"Defaults !pam_acct_mgmt,!pam_session,!fqdn\n{sudoers}\n")
    (directory / "sudoers").chmod(0o440)
    bind = 'for f in passwd sudoers; do mount --bind "$0/$f" /etc/$f || exit; done; exec "$@"'
    return ["unshare", "-m", "sh", "-c", bind, directory]


def _await_port(server, port):
    while True:
        assert server.poll() is None, "sshd did not start"
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.02)
