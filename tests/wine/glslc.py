"""glslc.exe under Wine: it runs the glslc of the Linux machine underneath."""

import ctypes
import os
from pathlib import Path
import re
import shlex
import sys
import tempfile

unix_file_name = ctypes.cdll.kernel32.wine_get_unix_file_name
unix_file_name.restype = ctypes.c_char_p
spawn = ctypes.windll.ntdll["__wine_unix_spawnvp"]


def on_linux(word):
    """Translate the Windows path in an argument such as C:\\a or -IC:\\a."""
    word = re.sub(r"[A-Za-z]:[\\/].*", lambda path: unix_file_name(path[0]).decode(), str(word))
    return word.replace("\\", "/")


# A Linux program cannot share a Windows pipe, so its streams go through files.
with tempfile.TemporaryDirectory() as folder:
    streams = [Path(folder, name) for name in ("in", "out", "errors")]
    streams[0].write_bytes(sys.stdin.buffer.read() if sys.argv[-1] == "-" else b"")
    command = shlex.join([os.environ["LINUX_GLSLC"], *map(on_linux, sys.argv[1:])])
    script = f'cd "$1" && {command} <"$2" >"$3" 2>"$4"'
    words = ["/bin/sh", "-c", script, "sh", *map(on_linux, [Path.cwd(), *streams])]
    status = spawn((ctypes.c_char_p * (len(words) + 1))(*map(str.encode, words)), True)
    sys.stdout.buffer.write(streams[1].read_bytes())
    sys.stderr.buffer.write(streams[2].read_bytes())
sys.exit(status)
