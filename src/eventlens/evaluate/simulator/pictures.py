"""Synthetic photographs: seeded scenes that can be seen from many points of view."""

import colorsys
from collections.abc import Callable
from functools import lru_cache

import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageEnhance, ImageFilter

Colour = tuple[int, ...]
Dice = np.random.Generator

_WIDTH, _HEIGHT = 960, 720
# Zenith, horizon and sun: noon, morning, gold, sunset, dusk, rose, haze, storm.
_SKIES = [
    ((38, 110, 205), (185, 222, 245), (255, 252, 235)),
    ((92, 160, 200), (252, 232, 196), (255, 248, 220)),
    ((96, 130, 170), (255, 196, 104), (255, 240, 190)),
    ((70, 52, 120), (255, 128, 72), (255, 222, 150)),
    ((18, 26, 74), (176, 96, 150), (255, 226, 214)),
    ((128, 120, 196), (255, 190, 186), (255, 244, 230)),
    ((40, 150, 170), (214, 240, 222), (255, 255, 240)),
    ((52, 66, 88), (196, 200, 190), (250, 244, 214)),
]


def paint(
    scene: int, view: int = 0, size: tuple[int, int] = (640, 480), kind: str | None = None
) -> Image.Image:
    """One view of a scene. Views differ in framing, exposure and the people in front.

    `kind` is one of `KINDS`; by default the scene's number decides.
    """
    kind = kind or KINDS[np.random.default_rng([scene, 0]).integers(len(KINDS))]
    dice = np.random.default_rng([scene, 2, view])
    scale = min(_WIDTH / size[0], _HEIGHT / size[1]) * dice.uniform(0.76, 0.94)
    width, height = size[0] * scale, size[1] * scale
    left, top = dice.uniform(0, _WIDTH - width), dice.uniform(0, _HEIGHT - height)
    canvas = _backdrop(scene, kind).copy()
    crowded = kind in ("stage", "fireworks", "festival")
    _people(canvas, dice, 26 if crowded else int(dice.integers(4)), top + height, cheering=crowded)
    picture = canvas.resize(
        size, Image.Resampling.BILINEAR, (left, top, left + width, top + height)
    )
    return ImageEnhance.Brightness(picture).enhance(dice.uniform(0.92, 1.08))


def paint_event(event: int, event_type: str, size: tuple[int, int] = (640, 480)) -> Image.Image:
    """A scene that suits the event's type."""
    kind = np.random.default_rng([event, 0]).choice(KINDS_OF_TYPE[event_type])
    return paint(event, size=size, kind=str(kind))


@lru_cache(maxsize=8)
def _backdrop(scene: int, kind: str) -> Image.Image:
    return _PAINTERS[kind](np.random.default_rng([scene, 1]))


def _hue(hue: float, saturation: float, value: float) -> Colour:
    return tuple(int(255 * part) for part in colorsys.hsv_to_rgb(hue % 1, saturation, value))


def _mix(one: Colour, other: Colour, share: float) -> Colour:
    return tuple(int(a + (b - a) * share) for a, b in zip(one, other, strict=True))


def _gradient(top: Colour, bottom: Colour, horizon: float) -> Image.Image:
    share = np.minimum(np.arange(_HEIGHT) / horizon, 1)[:, None, None] ** 1.4
    column = np.array(top) * (1 - share) + np.array(bottom) * share
    return Image.fromarray(column.astype(np.uint8)).resize(
        (_WIDTH, _HEIGHT), Image.Resampling.NEAREST
    )


def _glow(canvas: Image.Image, lights: Image.Image, radius: float) -> Image.Image:
    halo = lights.reduce(8).filter(ImageFilter.GaussianBlur(radius / 8))
    return ImageChops.screen(canvas, halo.resize(canvas.size, Image.Resampling.BILINEAR))


def _dark() -> tuple[Image.Image, ImageDraw.ImageDraw]:
    layer = Image.new("RGB", (_WIDTH, _HEIGHT))
    return layer, ImageDraw.Draw(layer, "RGBA")


def _sky(dice: Dice, horizon: float) -> tuple[Image.Image, Colour, Colour]:
    """A sky with sun and clouds, and its colours at the zenith and the horizon."""
    tint = _hue(dice.random(), 0.5, 0.9)
    zenith, low, sun = (_mix(colour, tint, 0.14) for colour in _SKIES[dice.integers(len(_SKIES))])
    centre = (dice.uniform(0.15, 0.85) * _WIDTH, dice.uniform(0.35, 0.85) * horizon)
    lights, draw = _dark()
    draw.circle(centre, 110, (*sun, 170))
    canvas = _glow(_gradient(zenith, low, horizon), lights, 80)
    ImageDraw.Draw(canvas).circle(centre, dice.uniform(22, 44), sun)
    clouds, draw = _dark()
    for x, y in dice.random((dice.integers(2, 8), 2)) * (_WIDTH, 0.75 * horizon):
        for dx, dy, reach in dice.normal((0, 0, 60), (60, 9, 14), (7, 3)):
            draw.ellipse(
                (x + dx - abs(reach), y + dy - 13, x + dx + abs(reach), y + dy + 13), (*low, 120)
            )
    return _glow(canvas, clouds, 9), zenith, low


def _ridge(
    canvas: Image.Image, dice: Dice, level: float, height: float, rough: float, colour: Colour
) -> np.ndarray:
    xs = np.linspace(0, _WIDTH, 161)
    ys = np.full(len(xs), float(level))
    for octave in range(7):
        wave = np.sin(xs / _WIDTH * dice.uniform(3, 6) * 2**octave + dice.uniform(0, 7))
        ys += height * rough**octave * wave
    outline = [*zip(xs, ys, strict=True), (_WIDTH, _HEIGHT), (0, _HEIGHT)]
    ImageDraw.Draw(canvas).polygon(outline, colour)
    return np.column_stack([xs, ys])


def _land(
    dice: Dice, height: float = 34, rough: float = 0.3, hues: tuple[float, float] = (0.08, 0.42)
) -> Image.Image:
    horizon = dice.uniform(0.35, 0.62) * _HEIGHT
    canvas, zenith, low = _sky(dice, horizon)
    ground = _mix(_hue(dice.uniform(*hues), 0.7, dice.uniform(0.25, 0.55)), zenith, 0.15)
    for depth in np.linspace(0, 1, 5):
        colour = _mix(_mix(low, zenith, 0.35), ground, 0.25 + 0.75 * depth)
        level = horizon + depth * (0.86 * _HEIGHT - horizon)
        ridge = _ridge(canvas, dice, level, height * (1 - depth / 2), rough, colour)
        draw = ImageDraw.Draw(canvas)
        for x, y in dice.choice(ridge, dice.integers(16)) if depth > 0.4 else ():
            tall = dice.uniform(40, 90) * depth
            for tier in (1, 0.75, 0.5):
                base, half = y + 8 - tall * (1 - tier), tall * tier / 4
                tree = [(x - half, base), (x + half, base), (x, base - tall * tier * 0.7)]
                draw.polygon(tree, _mix(colour, (4, 22, 20), 0.45))
    return canvas


def _mountains(dice: Dice) -> Image.Image:
    return _land(dice, 70, 0.5, (0.5, 0.8))


def _water(canvas: Image.Image, dice: Dice, horizon: int, colour: Colour) -> Image.Image:
    """Mirror what stands above the horizon in ripples below it."""
    pixels = np.array(canvas)
    depth = np.arange(_HEIGHT - horizon)
    source = horizon - 1 - depth + dice.normal(0, 1, len(depth)) * (2 + depth / 9)
    pixels[horizon:] = (
        pixels[source.clip(0, horizon - 1).astype(int)] * 0.55 + np.array(colour) * 0.35
    )
    return Image.fromarray(pixels)


def _sea(dice: Dice) -> Image.Image:
    horizon = int(dice.uniform(0.42, 0.68) * _HEIGHT)
    canvas, zenith, low = _sky(dice, horizon)
    _ridge(canvas, dice, horizon + 5, dice.uniform(20, 80), 0.42, _mix(zenith, (20, 36, 44), 0.6))
    canvas = _water(canvas, dice, horizon, _hue(dice.uniform(0.47, 0.6), 0.85, 0.6))
    draw = ImageDraw.Draw(canvas)
    for x, near in dice.random((dice.integers(1, 6), 2)) * (_WIDTH, 1):
        y, tall = horizon + 14 + 110 * near, 30 + 80 * near
        draw.polygon([(x, y - 4), (x, y - tall), (x + tall / 2, y - 4)], _mix(low, (255,) * 3, 0.7))
        draw.polygon(
            [(x - 3, y - 4), (x - 3, y - tall * 0.8), (x - tall / 3, y - 4)],
            _hue(dice.random(), 0.6, 0.9),
        )
        draw.chord(
            (x - tall / 2.5, y - tall / 8, x + tall / 1.8, y + tall / 8), 0, 180, (30, 30, 44)
        )
    return canvas


def _buildings(canvas: Image.Image, dice: Dice, ground: int, tallest: float, haze: Colour) -> None:
    draw = ImageDraw.Draw(canvas)
    centre = dice.uniform(0, _WIDTH)
    for depth in (0.4, 0.65, 0.9):
        x = -dice.uniform(0, 40)
        while x < _WIDTH:
            wide = dice.uniform(34, 84)
            tall = tallest * dice.uniform(0.3, 1) * (1.3 - depth) * (1.2 - abs(x - centre) / _WIDTH)
            draw.rectangle((x, ground - tall, x + wide, _HEIGHT), _mix(haze, (14, 16, 36), depth))
            lit = dice.random((int(wide // 11) - 1, int(tall // 14))) < 0.4 * depth
            for column, floor in np.argwhere(lit) * (11, 14) + (x + 8, ground - tall + 8):
                draw.rectangle((column, floor, column + 4, floor + 6), (255, 216, 140))
            x += wide + dice.uniform(0, 14)


def _skyline(dice: Dice) -> Image.Image:
    horizon = int(dice.uniform(0.58, 0.8) * _HEIGHT)
    canvas, zenith, low = _sky(dice, horizon)
    _buildings(canvas, dice, horizon, dice.uniform(300, 520), _mix(low, zenith, 0.5))
    return _water(canvas, dice, horizon, zenith)


def _fireworks(dice: Dice) -> Image.Image:
    horizon = int(dice.uniform(0.68, 0.8) * _HEIGHT)
    low = _hue(dice.uniform(0.55, 0.95), 0.7, dice.uniform(0.25, 0.5))
    canvas = _gradient((4, 6, 24), low, horizon)
    lights, draw = _dark()
    for centre in dice.uniform((120, 110), (_WIDTH - 120, 340), (dice.integers(3, 7), 2)):
        colour, reach = _hue(dice.random(), 0.65, 1), dice.uniform(70, 170)
        for angle, length in dice.uniform((0, 0.5), (2 * np.pi, 1), (90, 2)):
            steps = np.linspace(0.35, 1, 5)[:, None] * length
            trail = centre + reach * (steps * (np.cos(angle), np.sin(angle)) + steps**2 * (0, 0.18))
            draw.line(trail.ravel().tolist(), colour, 2)
            draw.circle(trail[-1].tolist(), 2, (255, 246, 224))
    canvas = ImageChops.screen(_glow(canvas, lights, 36), lights)
    _buildings(canvas, dice, horizon, 170, low)
    return _water(canvas, dice, horizon, low)


def _stage(dice: Dice) -> Image.Image:
    hue, floor = dice.random(), dice.uniform(0.62, 0.74) * _HEIGHT
    canvas = _gradient(_hue(hue, 0.9, 0.1), _hue(hue, 0.85, dice.uniform(0.35, 0.7)), floor)
    lights, draw = _dark()
    rig = dice.uniform(90, 190)
    for x in np.linspace(80, _WIDTH - 80, dice.integers(5, 10)):
        colour = _hue(hue + dice.choice([0, 0.1, 0.45]), 0.6, 1)
        aim, wide = x + dice.normal(0, 220), dice.uniform(40, 110)
        draw.polygon([(x, rig), (aim - wide, floor), (aim + wide, floor)], (*colour, 70))
        draw.circle((x, rig), 11, (255, 250, 240))
    canvas = ImageChops.screen(_glow(canvas, lights, 30), lights)
    draw = ImageDraw.Draw(canvas)
    draw.rectangle((0, floor, _WIDTH, _HEIGHT), _hue(hue, 0.8, 0.24))
    for x in dice.uniform(0.2, 0.8, dice.integers(2, 6)) * _WIDTH:
        _person(draw, dice, x, floor, dice.uniform(110, 140), cheering=True)
    return canvas


def _festival(dice: Dice) -> Image.Image:
    canvas = _land(dice)
    draw = ImageDraw.Draw(canvas)
    for x in dice.uniform(0, _WIDTH, dice.integers(2, 5)):
        colour, half, eaves = (
            _hue(dice.random(), 0.7, 0.88),
            dice.uniform(80, 150),
            dice.uniform(480, 540),
        )
        for stripe in range(8):
            left, right = (x + half * (edge / 4 - 1) for edge in (stripe, stripe + 1))
            cloth = colour if stripe % 2 else (250, 242, 228)
            draw.polygon([(x, eaves - half * 0.8), (left, eaves), (right, eaves)], cloth)
            draw.rectangle((left, eaves, right, eaves + 110), _mix(cloth, (30, 20, 30), 0.3))
    for start, end in dice.uniform(40, 260, (2, 2)):
        along = np.linspace(0, 1, 22)
        xs, ys = along * _WIDTH, start + (end - start) * along + 300 * along * (1 - along)
        draw.line(list(zip(xs, ys, strict=True)), (40, 34, 44), 2)
        for x, y in zip(xs, ys, strict=True):
            draw.polygon([(x - 14, y), (x + 14, y), (x, y + 36)], _hue(dice.random(), 0.7, 0.95))
    return canvas


def _people(canvas: Image.Image, dice: Dice, count: int, bottom: float, cheering: bool) -> None:
    draw = ImageDraw.Draw(canvas)
    for x in dice.uniform(0, _WIDTH, count):
        tall = dice.uniform(120, 190) if cheering else dice.uniform(70, 120)
        _person(draw, dice, x, bottom + tall * (0.5 if cheering else 0.05), tall, cheering)


def _person(
    draw: ImageDraw.ImageDraw, dice: Dice, x: float, feet: float, tall: float, cheering: bool
) -> None:
    unit, ink = tall / 8, (12, 12, 22)
    shoulder = feet - 6.5 * unit
    draw.circle((x, feet - 7.3 * unit), 0.65 * unit, ink)
    draw.rounded_rectangle((x - unit, shoulder, x + unit, feet - 3 * unit), unit / 2, ink)
    for side in (-unit, unit):
        draw.line((x + side / 2, feet - 3.5 * unit, x + side * 0.6, feet), ink, int(unit * 0.8))
        hand = shoulder + unit * (-2.4 if cheering and dice.random() < 0.35 else 3)
        draw.line((x + side * 0.8, shoulder + unit / 2, x + side * 1.5, hand), ink, int(unit / 2))


_PAINTERS: dict[str, Callable[[Dice], Image.Image]] = {
    "hills": _land,
    "mountains": _mountains,
    "sea": _sea,
    "skyline": _skyline,
    "fireworks": _fireworks,
    "stage": _stage,
    "festival": _festival,
}
KINDS = tuple(_PAINTERS)
# Types share scenes, so that a picture hints at its event's type and seldom settles it.
KINDS_OF_TYPE = {
    "concert": ("stage", "stage", "festival"),
    "conference": ("stage", "skyline"),
    "exhibition": ("skyline", "festival"),
    "fashion": ("stage",),
    "protest": ("skyline", "festival"),
    "sports": ("hills", "sea", "festival"),
    "theater_dance": ("stage",),
    "other": ("festival", "fireworks"),
    "non_event": ("hills", "mountains", "sea", "skyline"),
}
