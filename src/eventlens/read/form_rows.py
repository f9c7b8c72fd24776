"""Rewrite tab-separated, form-encoded rows as quoted text that polars can parse."""

from typing import NamedTuple

import numpy as np

from eventlens.base.kernel import kernel

# What to do with a column. In a list, a comma that was encoded is no separator.
SKIP, COPY, DECODE, DECODE_LIST = range(4)

_TAB, _NEWLINE, _RETURN, _SPACE, _QUOTE, _PERCENT, _PLUS, _COMMA = b'\t\n\r "%+,'
_DIGITS = np.array(
    [int(chr(code), 16) if code in b"0123456789abcdefABCDEF" else 256 for code in range(256)]
)
_ENDS_RUN = np.isin(np.arange(256), list(b'\t\n\r"%+'))


class Rewritten(NamedTuple):
    # Only the lines that have a field for each role.
    text: bytes
    # For every line: how many fields it has, and where in the block it ends.
    widths: np.ndarray
    ends: np.ndarray


def rewrite(block: bytes, roles: list[int]) -> Rewritten:
    data = np.frombuffer(block if block.endswith(b"\n") else block + b"\n", np.uint8)
    widths, ends = np.empty((2, np.count_nonzero(data == _NEWLINE)), np.int64)
    # At worst, every byte gets two quotes.
    text = np.empty(3 * len(data), np.uint8)
    size = _rewrite(data, np.array(roles), text, widths, ends)
    return Rewritten(text[:size].tobytes(), widths, ends)


@kernel
def _rewrite(
    data: np.ndarray, roles: np.ndarray, text: np.ndarray, widths: np.ndarray, ends: np.ndarray
) -> int:
    at = size = 0
    for line in range(len(widths)):
        row_start, width, byte = size, 0, _TAB
        while byte == _TAB:
            role = roles[width] if width < len(roles) else SKIP
            if role == SKIP:
                while data[np.uint64(at)] != _TAB and data[np.uint64(at)] != _NEWLINE:
                    at += 1
            else:
                at, size = _copy_field(data, at, role, text, size)
            byte = data[at]
            at += 1
            width += 1
        widths[line], ends[line] = width, at
        if width == len(roles):
            text[size - 1] = _NEWLINE
        else:
            size = row_start
    return size


@kernel
def _copy_field(
    data: np.ndarray, at: int, role: int, text: np.ndarray, size: int
) -> tuple[int, int]:
    """Unsigned indices spare numba a test for negative ones, which would double the time."""
    text[size] = _QUOTE
    size += 1
    while True:
        byte = data[np.uint64(at)]
        if _ENDS_RUN[byte]:
            if byte in (_TAB, _NEWLINE):
                break
            if byte == _RETURN and data[at + 1] == _NEWLINE:
                at += 1
                break
            if role != COPY and byte == _PLUS:
                byte = _SPACE
            elif role != COPY and byte == _PERCENT and _DIGITS[data[at + 1]] < 16:
                code = 16 * _DIGITS[data[at + 1]] + _DIGITS[data[at + 2]]
                if code < 256:
                    byte = _SPACE if role == DECODE_LIST and code == _COMMA else code
                    at += 2
            if byte == _QUOTE:
                text[size] = _QUOTE
                size += 1
        text[np.uint64(size)] = byte
        at += 1
        size += 1
    text[size], text[size + 1] = _QUOTE, _TAB
    return at, size + 2
