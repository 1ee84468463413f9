"""Where a SQLite file lies."""

import os

import psutil
from platformdirs import user_data_path

from tercet import SettingError

_NETWORK_SYSTEMS = {"nfs", "nfs4", "cifs", "smb3", "smbfs", "afpfs", "webdav", "9p", "virtiofs", "vboxsf"}
_NETWORK_SYSTEMS |= {"ceph", "lustre", "fuse.glusterfs", "fuse.sshfs"}


def default_file() -> str:
    folder = user_data_path("tercet", appauthor=False)
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise SettingError(f"Cannot make {folder}: {error.strerror}. Name a database instead.") from None
    return str(folder / "tickets.db")


def journal_mode(path: str) -> str:
    """WAL lets readers and a writer overlap, but through shared memory, which two machines do not have."""
    real = os.path.realpath(path)  # On Windows, that also turns a mapped drive into its UNC path.
    if any(each.startswith("\\\\") for each in (path, real)):
        return "DELETE"
    disks = psutil.disk_partitions(all=True)
    mounted = {os.path.join(disk.mountpoint, ""): disk.fstype for disk in disks}
    nearest = max(filter(real.startswith, mounted), key=len, default="")
    return "DELETE" if mounted.get(nearest) in _NETWORK_SYSTEMS else "WAL"
