"""A length of time, in words."""


def span_in_words(seconds: float) -> str:
    """Rounded, in the largest unit that it fills twice."""
    units = {"day": 86_400, "hour": 3_600, "minute": 60}
    unit = next((unit for unit, size in units.items() if seconds >= 2 * size), "minute")
    count = round(seconds / units[unit])
    return "less than a minute" if seconds < 60 else f"{count:,} {unit}{'s' * (count != 1)}"
