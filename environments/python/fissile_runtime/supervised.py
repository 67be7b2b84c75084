"""The runtime under a supervisor, in a pod where each function has a process of its own.

The other side, with the protocol, is in `agent/supervisor`.
"""

import ctypes
import errno
import os
import socket
import struct
import traceback
from typing import Any

CHANNEL = 3
PR_SET_NO_NEW_PRIVS = 38
# The same on every architecture.
SYS_LANDLOCK_RESTRICT_SELF = 446

_libc = ctypes.CDLL(None, use_errno=True)


class Channel(socket.socket):
    """Stands in for a listening socket. Connections arrive on it as descriptors."""

    def __init__(self, port: int) -> None:
        super().__init__(fileno=CHANNEL)
        self._port = port

    def accept(self) -> tuple[socket.socket, Any]:
        _, descriptors, _, _ = socket.recv_fds(self, 4096, 1)
        if not descriptors:
            raise ConnectionResetError("the supervisor has ended, or the function has used up its descriptors")
        connection = socket.socket(fileno=descriptors[0])
        connection.set_inheritable(False)
        try:
            return connection, connection.getpeername()
        except OSError as error:
            connection.close()
            raise OSError(errno.ECONNABORTED, "the caller has left") from error

    def getsockname(self) -> tuple[str, int]:
        return ("::", self._port)


def fork_on_request() -> None:
    """Serves as the warm parent, which must never hold anything of a function's. It returns only in a new process."""
    # Keeps the channel's number free.
    os.dup2(0, CHANNEL)
    requests = socket.socket(fileno=CHANNEL)
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    requests.sendall(struct.pack(">i", os.getpid()))
    while descriptors := socket.recv_fds(requests, 1, 8)[1]:
        if _fork_twice(requests):
            requests.detach()
            return _become_process(*descriptors)
        for descriptor in descriptors:
            os.close(descriptor)
    os._exit(0)


def _fork_twice(requests: socket.socket) -> bool:
    """True in the new process. Its parent ends at once, which leaves it to the supervisor."""
    reading, writing = os.pipe()
    middle = _fork()
    if middle == 0:
        pid = _fork()
        if pid != 0:
            os.write(writing, struct.pack(">i", pid))
            os._exit(0)
    os.close(writing)
    if middle > 0:
        os.waitpid(middle, 0)
    if middle != 0:
        requests.sendall(os.read(reading, 4) or struct.pack(">i", -1))
    os.close(reading)
    return middle == 0


def _fork() -> int:
    try:
        return os.fork()
    except OSError:
        return -1


def _become_process(channel: int, stdout: int, stderr: int, variables: int, ruleset: int | None = None) -> None:
    try:
        os.setsid()
        for given, place in ((stdout, 1), (stderr, 2), (channel, CHANNEL)):
            os.dup2(given, place)
            os.close(given)
        with open(variables, "rb") as file:
            for variable in file.read().split(b"\0")[:-1]:
                name, _, value = variable.partition(b"=")
                os.environb[name] = value
        if ruleset is not None:
            _confine(ruleset)
    except BaseException:
        traceback.print_exc()
        os._exit(1)


def _confine(ruleset: int) -> None:
    zero, one = ctypes.c_ulong(0), ctypes.c_ulong(1)
    if _libc.prctl(PR_SET_NO_NEW_PRIVS, one, zero, zero, zero) or _libc.syscall(SYS_LANDLOCK_RESTRICT_SELF, ruleset, 0):
        raise OSError(ctypes.get_errno(), "cannot confine the function's process")
    os.close(ruleset)
