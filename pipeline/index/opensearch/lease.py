"""One writer at a time, across machines.

Safety rests on conditional writes of the pointer. The lease's end only decides when another
writer may take over.
"""

import os
import secrets
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ....schemas.errors import BusyError, MuluError
from ....schemas.record import digest_of
from ..lock import is_writing, writer_lock
from .client import Cluster
from .pointer import (
    Pointer,
    cluster_time,
    create_control_index,
    index_numbers,
    read_pointer,
    write_pointer,
)

LEASE_S = 30.0
_RENEWALS_IN_A_LEASE = 6
_POLL_S = 0.5


class Lease:
    """The right to change the pointer."""

    def __init__(self, cluster: Cluster, state: Path) -> None:
        """`state` is the local folder, whose own lock guards the caches in it."""
        self._cluster, self._state = cluster, state
        self._owner: str | None = None
        self._updating = threading.Lock()

    @contextmanager
    def held(self, wait_s: float) -> Iterator[None]:
        """Take the lease and keep renewing it. Raises BusyError if another outlasts the wait."""
        deadline = time.monotonic() + wait_s
        with writer_lock(self._state, wait_s):
            self._take(deadline)
            stop = threading.Event()
            renewing = threading.Thread(target=self._renew_until, args=[stop], daemon=True)
            renewing.start()
            try:
                yield
            finally:
                stop.set()
                renewing.join()
                with suppress(MuluError):  # it then ends by itself
                    self.update(lambda pointer: pointer.lease.clear())

    def update(self, change: Callable[[Pointer], object] = lambda _: None) -> Pointer:
        """Change the pointer, and return it. Raises BusyError if another writer has taken over.

        `change` is called again if the answer to a write was lost. Once this returns, no earlier
        write that is still on its way can succeed.
        """
        with self._updating:
            while True:
                pointer = read_pointer(self._cluster)
                if not self._is_ours(pointer):
                    raise BusyError(
                        "This run stalled, and another sync took over the index in "
                        f"{self._cluster}. Run `mulu sync` again when that one ends."
                    )
                change(pointer)
                if write_pointer(self._cluster, pointer):
                    return pointer

    def take_number(self) -> int:
        """Return a number for a part or an index that no writer has had."""

        def advance(pointer: Pointer) -> None:
            pointer.next += 1

        return self.update(advance).next - 1

    def is_ours(self) -> bool:
        """Tell whether no other writer has taken over."""
        return self._is_ours(read_pointer(self._cluster))

    def is_taken(self) -> bool:
        """Tell whether some writer is at work. This writes nothing."""
        lease = read_pointer(self._cluster).lease
        if lease and lease["place"] == self._place():
            return is_writing(self._state)
        return bool(lease) and lease["expires"] > cluster_time(self._cluster)

    def _is_ours(self, pointer: Pointer) -> bool:
        return self._owner is not None and pointer.lease.get("owner") == self._owner

    def _take(self, deadline: float) -> None:
        cluster, place = self._cluster, self._place()
        self._owner = secrets.token_hex(8)
        while not self._is_ours(pointer := read_pointer(cluster)):
            if pointer == Pointer():
                create_control_index(cluster)
                pointer.next = max(index_numbers(cluster).values(), default=0) + 1
            lease, now = pointer.lease, cluster_time(cluster)
            # We hold this folder's lock, so a holder that worked from here is dead.
            if not lease or lease["expires"] <= now or lease["place"] == place:
                pointer.lease = {"owner": self._owner, "place": place, "expires": now + LEASE_S}
                if write_pointer(cluster, pointer):
                    return
            elif time.monotonic() < deadline:
                time.sleep(_POLL_S)
            else:
                raise BusyError(
                    f"Another sync or rebuild is writing to {cluster}. Try again when it ends, "
                    f"or pass `--wait SECONDS`. A killed one lets go within {LEASE_S:.0f} seconds."
                )

    def _renew_until(self, stop: threading.Event) -> None:
        def renew(pointer: Pointer) -> None:
            pointer.lease["expires"] = cluster_time(self._cluster) + LEASE_S

        while not stop.wait(LEASE_S / _RENEWALS_IN_A_LEASE):
            with suppress(MuluError):  # the run meets the same fault, and reports it
                self.update(renew)

    def _place(self) -> str | None:
        """Name this machine's state folder, if there is one."""
        with suppress(OSError):
            info = os.stat(self._state)
            return digest_of(ascii([socket.gethostname(), self._state, info.st_dev, info.st_ino]))
        return None
