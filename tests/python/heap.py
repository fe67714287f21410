"""Measures memory by what is allocated, which unlike resident pages does not move by chance."""

import ctypes


class _Mallinfo(ctypes.Structure):
    _fields_ = [("counts", ctypes.c_size_t * 10)]


def heap_bytes():
    """What malloc has handed out on all threads, and has not got back."""
    mallinfo2 = ctypes.CDLL(None).mallinfo2
    mallinfo2.restype = _Mallinfo
    counts = mallinfo2().counts
    return counts[4] + counts[7]  # hblkhd and uordblks.
