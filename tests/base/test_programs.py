# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Words reach the other host unchanged, and a host is never an option."""

import os
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seekscope.base.errors import SeekscopeError
from seekscope.base.programs import ssh_command

WORDS = st.binary(max_size=20).map(lambda raw: raw.replace(b"\0", b"")) | st.sampled_from(
    [b"it's", b'"$HOME"', b"!!", b"a\nb\n", b"\\", b"%s", b"`id`", b"*"]
)


@pytest.fixture(autouse=True, scope="module")
def _no_real_ssh():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SEEKSCOPE_SSH", "true")
        yield


@given(st.lists(WORDS, min_size=1, max_size=4))
def test_words_survive_the_login_shell(words):
    line = ssh_command("host", ["printf", r"%s\0", *map(os.fsdecode, words)])[-1]
    printed = subprocess.run(["sh", "-c", line], capture_output=True, check=True).stdout
    assert printed.split(b"\0")[:-1] == words
    # csh and fish read these differently from sh, even in single quotes.
    assert not any(special in line for special in ("!", "\n", "\\\\", "\\'"))


@pytest.mark.parametrize("host", ["-oProxyCommand=x", "", "a b", "a;b", "a\n"])
def test_a_bad_host_is_refused(host):
    with pytest.raises(SeekscopeError, match="not a host name"):
        ssh_command(host, ["true"])
