"""Which of this machine's file systems report every change that is made to them."""

import os
import re
import select

from taikit.docs.walk import is_within

# On any other, such as NFS, FUSE or a virtual machine's share, a file can change without this kernel's knowledge.
_LOCAL = frozenset(b"bcachefs btrfs devtmpfs ext2 ext3 ext4 f2fs overlay ramfs rootfs tmpfs xfs zfs".split())


class Mounts:
    def __init__(self) -> None:
        self._table = open("/proc/self/mountinfo", "rb")  # noqa: SIM115
        self._changes = select.poll()
        self._changes.register(self._table, select.POLLPRI)
        self.silent = self._read()
        """The mount points of those that do not."""

    def have_changed(self) -> bool:
        """Whether anything was mounted or unmounted since this was last asked."""
        if not self._changes.poll(0):
            return False
        self.silent = self._read()
        return True

    def is_silent(self, real: str) -> bool:
        return any(is_within(real, point) for point in self.silent)

    def close(self) -> None:
        self._table.close()

    def _read(self) -> set[str]:
        self._table.seek(0)
        mounts = [(line.split(b" ")[4], line.partition(b" - ")[2].split(b" ")[0]) for line in self._table]
        return {_unescaped(point) for point, kind in mounts if kind not in _LOCAL}


def _unescaped(point: bytes) -> str:
    return os.fsdecode(re.sub(rb"\\([0-7]{3})", lambda escape: bytes([int(escape[1], 8)]), point))
