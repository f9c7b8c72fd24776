"""The time and camera in Canon's CRW files, which are nested heaps of records (CIFF 1.0)."""

import struct
from datetime import UTC, datetime

_CAMERA, _CAPTURED = 0x080A, 0x180E
_HEAPS = (0x28, 0x30)
_MAX_RECORDS = 1000


def read_ciff(data: bytes) -> dict[str, str]:
    """Raises struct.error for a damaged file."""
    order = "<" if data.startswith(b"II") else ">"
    heaps = [memoryview(data)[struct.unpack_from(f"{order}I", data, 2)[0] :]]
    found: dict[str, str] = {}
    seen = 0
    while heaps and seen < _MAX_RECORDS:
        heap = heaps.pop()
        [table] = struct.unpack(f"{order}I", heap[-4:])
        [count] = struct.unpack_from(f"{order}H", heap, table)
        seen += count
        for tag, size, start in struct.iter_unpack(f"{order}HII", heap[table + 2 :][: 10 * count]):
            record = heap[start : start + size]
            if tag >> 8 in _HEAPS:
                heaps.append(record)
            elif tag == _CAMERA:
                names = bytes(record[:100]).decode("ascii", "ignore").split("\0")
                found |= dict(zip(("make", "model"), names, strict=False))
            elif tag == _CAPTURED:
                # Seconds since 1970 on the camera's own clock.
                time = datetime.fromtimestamp(struct.unpack_from(f"{order}I", record)[0], UTC)
                found["original"] = f"{time:%Y:%m:%d %H:%M:%S}"
    return found
