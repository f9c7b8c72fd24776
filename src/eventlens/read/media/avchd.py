"""The time, camera and place that AVCHD camcorders write into the video stream itself.

They are in a message named MDPM: a count, then entries of a tag byte and four bytes.
"""

import re

_START = bytes.fromhex("17ee8c60f84d11d98cd60800200c9a66") + b"MDPM"
_MAKES = {b"\x01\x03": "Panasonic", b"\x01\x08": "Sony", b"\x10\x11": "Canon", b"\x11\x04": "JVC"}
_DATE, _TIME, _LATITUDE, _LONGITUDE, _GPS_STATUS = 0x18, 0x19, 0xB1, 0xB5, 0xBE
_MAKE, _SONY_MODEL = 0xE0, 0xE4


def read_avchd(frame: bytes) -> dict[str, str]:
    """The fields in an H.264 frame, if it has any."""
    # H.264 puts a 3 after two zeros, lest they look like the start of a unit.
    message = frame.partition(_START)[2][:2048].replace(b"\0\0\3", b"\0\0")
    entries = message[1 : 1 + 5 * message[0]] if message else b""
    tags = {entries[at]: entries[at + 1 : at + 5] for at in range(0, len(entries) - 4, 5)}
    found = {"make": _MAKES.get(tags.get(_MAKE, b"")[:2], ""), "original": _time(tags)}
    if found["make"] == "Sony":
        model = b"".join(tags.get(_SONY_MODEL + step, b"") for step in range(3))
        found["model"] = model.partition(b"\0")[0].decode("ascii", "ignore")
    lat, lon = _degrees(tags, _LATITUDE), _degrees(tags, _LONGITUDE)
    if lat and lon and not tags.get(_GPS_STATUS, b"").startswith(b"V"):
        found |= {"lat": lat, "lon": lon}
    return {field: value for field, value in found.items() if value}


def _time(tags: dict[int, bytes]) -> str:
    """A byte for the zone, then the local time in binary-coded decimal."""
    packed = tags.get(_DATE, b"") + tags.get(_TIME, b"")
    if not (parts := re.fullmatch(r"..(\d{4})" + r"(\d\d)" * 5, packed.hex())):
        return ""
    time, zone = "{}:{}:{} {}:{}:{}".format(*parts.groups()), packed[0]
    hours = zone >> 1 & 15
    # Under the flag for summer time, it is not settled whether the zone includes that hour.
    if hours > 14 or zone & 0x40:
        return time
    return f"{time}{'-' if zone & 0x20 else '+'}{hours:02}:{30 * (zone & 1):02}"


def _degrees(tags: dict[int, bytes], first: int) -> str:
    """The hemisphere's letter, then degrees, minutes and seconds as fractions."""
    size = 0.0
    for place in range(3):
        fraction = tags.get(first + 1 + place, b"")
        if not (divisor := int.from_bytes(fraction[2:])):
            return ""
        size += int.from_bytes(fraction[:2]) / divisor / 60**place
    return str(-size if tags.get(first, b"").startswith((b"S", b"W")) else size)
