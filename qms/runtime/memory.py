"""Giving memory back after a heavy request, so that the next one does not start from its peak."""

import ctypes
import gc

from frame.records.apart import resident_bytes

GROWTH = 32 << 20
_M_MMAP_THRESHOLD = -3
_libc = ctypes.CDLL(None)


class Tidying:
    def __init__(self) -> None:
        # Left to itself, the C library raises this limit, and then keeps large blocks apart for each thread.
        _libc.mallopt(_M_MMAP_THRESHOLD, 1 << 20)
        self.least = resident_bytes()

    def after_a_request(self) -> None:
        if (held := resident_bytes()) > self.least + GROWTH:
            gc.collect()
            _libc.malloc_trim(0)
            self.least = resident_bytes()
        else:
            self.least = min(self.least, held)
