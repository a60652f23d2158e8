# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
import os
import subprocess
import sys


def test_text_from_a_file_is_printable_in_an_ascii_locale():
    code = r"from seekscope.base.escape import printable; print(ascii(printable('caf\xe9\n')))"
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    printed = subprocess.check_output([sys.executable, "-c", code], env=os.environ | locale)
    assert printed.decode().strip() == ascii("caf\xe9\\x0a")
