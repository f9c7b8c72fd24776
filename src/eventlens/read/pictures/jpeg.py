"""A JPEG at an eighth of its size, from the mean of each 8 x 8 block (ITU-T T.81, F.2.2).

libjpeg decodes every coefficient even at this scale. Stepping over several codes with one look-up
is about twice as fast. Whatever is unusual or damaged is left to libjpeg.
"""

import threading
from functools import lru_cache
from typing import Any

import numpy as np
from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

from eventlens.base.kernel import kernel

_BASELINE, _PROGRESSIVE, _HUFFMAN, _SCAN, _RESTART_INTERVAL = 0xC0, 0xC2, 0xC4, 0xDA, 0xDD
_WINDOW = 13
"""Bits that one look-up sees: its table should fit the processor's nearest cache."""
_END = 128
"""The step, in coefficients, that stands for an end-of-block code."""
_SLACK = 512
"""Bytes of padding: more than one block can consume."""
_THREAD = threading.local()


def block_means(image: JpegImageFile, data: bytes) -> Image.Image | None:
    """The RGB picture of an opened file, or None if libjpeg must decode it."""
    in_ycbcr = [layer[0] for layer in image.layer] == [1, 2, 3] and image.info.get(
        "adobe_transform", 1
    )
    try:
        return _decode(image, data) if in_ycbcr else None
    except (IndexError, KeyError, ValueError):
        return None


def _decode(image: JpegImageFile, data: bytes) -> Image.Image | None:
    segments, tables, start = _header(data)
    scan, progressive = segments[_SCAN], _BASELINE not in segments
    if progressive and (_PROGRESSIVE not in segments or data.rfind(b"\xff\xd9") < start):
        return None
    (_, across, down, _), *chroma = image.layer
    if scan[0] != 3 or scan[1:7:2] != b"\1\2\3" or scan[7] or not 0 < across * down <= 4:
        return None
    if any(layer[1:3] != (1, 1) for layer in chroma):
        return None
    # A progressive file's first scan holds the means alone, so needs no tables for details.
    choices = scan[2:7:2]
    mean_codes = np.stack([_codes(tables[choice >> 4]) for choice in choices])
    details = [_steps(tables[0 if progressive else 16 + (choice & 15)]) for choice in choices]
    columns, rows = -(-image.width // (8 * across)), -(-image.height // (8 * down))
    means = np.empty((rows * columns, across * down + 2), np.int16)

    stuffed = np.frombuffer(data, np.uint8, offset=start)
    bits = _scratch(len(stuffed) + _SLACK)
    marks = np.flatnonzero(np.equal(stuffed[:-1], 255, out=bits[: len(stuffed) - 1].view(np.bool_)))
    length = _unstuff(stuffed, marks, bits)
    bits[max(length, 0) :][:_SLACK] = 0
    interval = int.from_bytes(segments.get(_RESTART_INTERVAL, b"")) or len(means)
    steps, leaps = (np.stack(part) for part in zip(*details, strict=True))
    if not _read_means(bits, length, mean_codes, steps, leaps, progressive, interval, means):
        return None

    blocks = means.reshape(rows, columns, -1)
    luma = blocks[..., :-2].reshape(rows, columns, down, across).swapaxes(1, 2)
    planes = luma.reshape(rows * down, -1), blocks[..., -2], blocks[..., -1]
    size = -(-image.width // 8), -(-image.height // 8)
    bands = []
    for plane, (_, wide, high, table) in zip(planes, image.layer, strict=True):
        scale = np.float32((image.quantization[table][0] << (scan[9] & 15)) / 8)
        band = Image.fromarray((plane * scale + 128.5).clip(0, 255).astype(np.uint8))
        box = 0, 0, size[0] * wide / across, size[1] * high / down
        bands.append(band.resize(size, Image.Resampling.NEAREST, box))
    return Image.merge("YCbCr", bands).convert("RGB")


def _scratch(size: int) -> np.ndarray:
    """Each thread keeps its buffer, as fresh pages would cost a fifth of the decoding."""
    if len(getattr(_THREAD, "buffer", "")) < size:
        _THREAD.buffer = np.empty(2 * size, np.uint8)
    return _THREAD.buffer[:size]


def _header(data: bytes) -> tuple[dict[int, bytes], dict[int, bytes], int]:
    """Segments by marker, Huffman tables by class and number, and where the first scan starts."""
    segments: dict[int, bytes] = {}
    tables = {}
    at = 2
    while _SCAN not in segments:
        marker, end = data[at + 1], at + 2 + int.from_bytes(data[at + 2 : at + 4])
        if data[at] != 255:
            raise ValueError("no marker")
        segments[marker] = body = data[at + 4 : end]
        while marker == _HUFFMAN and body:
            size = 17 + sum(body[1:17])
            tables[body[0]], body = body[1:size], body[size:]
        at = end
    return segments, tables, at


@lru_cache(maxsize=16)
def _codes(table: bytes) -> np.ndarray:
    """For any next 16 bits: their code's length, plus 256 times its symbol. 0 for no code."""
    lengths = np.repeat(np.arange(1, 17), list(table[:16]))
    entries = lengths + 256 * np.array(list(table[16:]), np.int64)
    spans = 1 << (16 - lengths)
    if (unused := 65536 - spans.sum()) < 0:
        raise ValueError("too many codes")
    return np.pad(np.repeat(entries.astype(np.uint16), spans), (0, unused))


@lru_cache(maxsize=16)
def _steps(table: bytes) -> tuple[np.ndarray, np.ndarray]:
    """Bits to drop plus 256 times coefficients passed: by one code, and by all in a window."""
    codes = _codes(table)
    lengths, zeros, size = codes & 255, codes >> 12, (codes >> 8) & 15
    passed = np.where((size > 0) | (zeros == 15), zeros + 1, _END)
    steps = np.where(lengths > 0, lengths + size + 256 * passed, 0).astype(np.uint16)
    windows = np.arange(1 << _WINDOW) << (16 - _WINDOW)
    leaps = np.zeros(len(windows), np.uint16)
    going = np.arange(len(windows))
    while len(going):
        used = leaps[going] & 255
        ahead = (windows[going] << used) & 0xFFFF
        fits = (lengths[ahead] > 0) & (used + lengths[ahead] <= _WINDOW) & (leaps[going] < 48 * 256)
        going = going[fits]
        leaps[going] += steps[ahead[fits]]
    leaps[leaps == 0] = 64 * 256  # Overshoots any block, which hands over to the single step.
    return steps, leaps


@kernel
def _unstuff(stuffed: np.ndarray, marks: np.ndarray, bits: np.ndarray) -> int:
    """Copy a scan without its escapes and restart markers. Its length, or -1 if it is cut off."""
    length = start = 0
    for mark in marks:
        following = stuffed[mark + 1]
        source, target = stuffed[start : mark + (following == 0)], bits[length:]
        for at in range(len(source)):
            target[at] = source[at]
        length += len(source)
        if following != 0 and following & 0xF8 != 0xD0:
            return length
        start = mark + 2
    return -1


@kernel
def _refill(bits: np.ndarray, at: int, held: np.uint64, count: int) -> tuple[int, np.uint64, int]:
    """Top up the `count` bits at the high end of `held` to at least 56, with no branch."""
    word = np.uint64(0)
    for byte in range(8):
        word |= np.uint64(bits[np.uint64(at + byte)]) << np.uint64(56 - 8 * byte)
    return at + ((63 - count) >> 3), held | (word >> np.uint64(count)), count | 56


@kernel
def _read_means(
    bits: np.ndarray,
    length: int,
    mean_codes: np.ndarray,
    steps: np.ndarray,
    leaps: np.ndarray,
    progressive: bool,
    interval: int,
    means: np.ndarray,
) -> bool:
    """Fill in each unit's luma blocks, then its two chroma blocks. False if the scan is damaged."""
    count: Any = 0
    passed: Any
    at, held = 0, np.uint64(0)
    last_luma = means.shape[1] - 3
    for unit in range(len(means)):
        restart = unit % interval == 0
        if restart:
            held, count = held << np.uint64(count & 7), count & ~7
        for block in range(means.shape[1]):
            band = max(0, block - last_luma)
            at, held, count = _refill(bits, at, held, count)
            code = np.int64(mean_codes[band, held >> np.uint64(48)])
            used, size = code & 255, code >> 8
            if used == 0 or size > 11 or at > length + 16:
                return False
            change = np.int64(held >> np.uint64(64 - used - size)) & ((1 << size) - 1)
            change -= (2 * change < (1 << size)) * ((1 << size) - 1)
            held, count = held << np.uint64(used + size), count - used - size
            if 0 < block <= last_luma:
                change += means[unit, block - 1]
            elif not restart:
                change += means[unit - 1, max(block, last_luma)]
            means[unit, block] = change

            passed = 64 if progressive else 1
            band_leaps = leaps[band]
            while passed < 64:
                # At least 13 bits are left over, so the look-up need not wait for the refill.
                leap = np.int64(band_leaps[held >> np.uint64(64 - _WINDOW)])
                at, held, count = _refill(bits, at, held, count)
                if (passed + (leap >> 8)) & 64:  # A full block has no end code to stop at.
                    leap = np.int64(steps[band, held >> np.uint64(48)])
                    if leap == 0:
                        return False
                held, count = held << np.uint64(leap & 63), count - (leap & 63)
                passed += leap >> 8
    return at - (count >> 3) == length
