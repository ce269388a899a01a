"""`container.py PROGRAM ...` runs it as Docker's seccomp profile would: with no namespaces and no `pidfd_getfd`."""

import ctypes
import errno
import os
import struct
import sys

ON_ARM = os.uname().machine == "aarch64"
CLONE, UNSHARE, SECCOMP = (220, 97, 277) if ON_ARM else (56, 272, 317)


def deny(errors):
    steps = [(0x20, 0, 0, 0)]
    for number, error in errors.items():
        steps += [(0x15, 0, 1, number), (6, 0, 0, 0x50000 | error)]
    steps += [(0x15, 0, 3, CLONE), (0x20, 0, 0, 16), (0x45, 0, 1, 0x7E020000), (6, 0, 0, 0x50000 | errno.EPERM)]
    steps += [(6, 0, 0, 0x7FFF0000)]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    libc = ctypes.CDLL(None)
    assert libc.prctl(38, 1, 0, 0, 0) == libc.prctl(22, 2, struct.pack("HP", len(steps), ctypes.addressof(code))) == 0


if __name__ == "__main__":
    more = {int(number): errno.EPERM for number in os.environ.get("ALSO_DENIED", "").split()}
    deny({UNSHARE: errno.EPERM, 438: errno.EPERM, 435: errno.ENOSYS, **more})
    os.execvp(sys.argv[1], sys.argv[1:])
