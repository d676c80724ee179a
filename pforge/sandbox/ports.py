"""The ports on which this machine's services listen. The sandbox keeps the tests from them."""

import re
import shutil
import subprocess
from pathlib import Path

TABLES = Path("/proc/net")
WAITING = {"tcp": "0A", "tcp6": "0A", "udp": "07", "udp6": "07"}  # each table's state for a socket that awaits clients
NETSTAT_ROW = re.compile(r"^(?:tcp|udp)\d* .*\.(\d+) +\*\.\*", re.MULTILINE)  # a socket without a peer


def listening_ports() -> list[int]:
    if not TABLES.is_dir():  # macOS and the BSDs
        command = [shutil.which("netstat") or "/usr/sbin/netstat", "-an"]
        listing = subprocess.run(command, capture_output=True, text=True, errors="replace").stdout
        return sorted(set(map(int, NETSTAT_ROW.findall(listing))))
    ports: set[int] = set()
    for name in (name for name in WAITING if (TABLES / name).exists()):
        rows = (line.split() for line in (TABLES / name).read_text().splitlines()[1:])
        ports.update(int(row[1].rpartition(":")[2], 16) for row in rows if row[3] == WAITING[name])
    return sorted(ports)
