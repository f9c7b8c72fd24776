import io
import struct
import zlib

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps, TiffImagePlugin

from eventlens.read.pictures.decode import UnreadablePicture, content_id, decode, open_image
from eventlens.read.pictures.jpeg import block_means


def scene(seed=0, size=(480, 360)):
    random = np.random.default_rng(seed)
    coarse, fine = (
        Image.fromarray(random.integers(0, 256, (side, side, 3), np.uint8)).resize(size)
        for side in (6, 30)
    )
    return Image.blend(coarse, fine, 0.3)


def saved(image, format="JPEG", **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def distance(one, other):
    one, other = (np.asarray(image.convert("RGB").resize((24, 24)), int) for image in (one, other))
    return np.abs(one - other).mean()


def shown(picture):
    return Image.open(io.BytesIO(picture.thumbnail))


def tagged(orientation):
    exif = Image.Exif()
    exif.update({274: orientation, 271: "Secret maker"})
    return exif.tobytes()


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "HEIF"])
@pytest.mark.parametrize("orientation", [1, 2, 6, 7])
def test_pictures_are_turned_once_and_lose_their_metadata(format, orientation):
    image = scene(size=(128, 96))
    upright = ImageOps.exif_transpose(
        Image.open(io.BytesIO(saved(image, exif=tagged(orientation))))
    )
    picture = decode(saved(image, format, exif=tagged(orientation), comment="Secret"), "wrong.jpg")
    assert (picture.width, picture.height) == upright.size
    assert distance(shown(picture), upright) < 6
    assert b"Secret" not in picture.thumbnail


def test_a_large_jpeg_is_upright_and_ignores_a_stale_preview():
    image = scene(size=(3200, 2400))
    picture = decode(saved(image, exif=tagged(6) + saved(scene(1))), "a.jpg")
    assert (picture.width, picture.height, shown(picture).size) == (2400, 3200, (300, 400))
    assert distance(shown(picture), image.rotate(-90, expand=True)) < 3


def test_deep_cmyk_and_transparent_pictures_look_right():
    image = scene()
    grey = image.convert("L")
    deep = Image.fromarray(np.asarray(grey).astype(np.uint16) * 257)
    clear = Image.new("RGBA", (50, 50), (0, 0, 0, 0))
    for data, expected in [
        (saved(deep, "PNG"), grey),
        (saved(deep, "TIFF"), grey),
        (saved(image.convert("CMYK")), image),
        (saved(image.quantize(), "GIF"), image.quantize()),
        (saved(clear, "PNG"), Image.new("RGB", (50, 50), "white")),
    ]:
        assert distance(shown(decode(data, "a")), expected) < 4


@pytest.mark.parametrize("size", [(1, 1), (3000, 1), (2, 900)])
@pytest.mark.parametrize("colour", ["white", "black", "lime"])
def test_odd_shapes_and_pure_colours(size, colour):
    picture = decode(saved(Image.new("RGB", size, colour)), "a.jpg")
    assert np.linalg.norm(picture.descriptor) == pytest.approx(1)
    assert picture.sharpness < 0.01


def test_a_raw_file_without_a_preview_is_developed():
    tags = TiffImagePlugin.ImageFileDirectory_v2()
    tags.update({50706: b"\1\4\0\0", 262: 32803, 33421: (2, 2), 33422: b"\0\1\1\2", 274: 6})
    tags.tagtype[33422] = 1
    levels = np.zeros((200, 300), np.uint16)
    levels[:, :150] = 40000
    picture = decode(saved(Image.fromarray(levels), "TIFF", tiffinfo=tags), "a.DNG")
    assert (picture.width, picture.height) == (200, 300)
    pixels = np.asarray(shown(picture))
    assert pixels[:50].mean() > 150 > 20 > pixels[-50:].mean()


def test_a_raw_file_is_read_by_its_preview():
    preview = saved(scene())
    # A DNG by hand: the preview's directory, then the black sensor image's.
    start = 512 + len(preview)
    first = {254: 1, 256: 480, 257: 360, 258: 8, 259: 7, 262: 6, 273: 512, 274: 6, 277: 3}
    first |= {279: len(preview), 330: 256, 50706: 0x0401}
    sensor = {254: 0, 256: 960, 257: 720, 258: 16, 259: 1, 262: 32803, 273: start, 277: 1}
    sensor |= {279: 960 * 720 * 2}

    def directory(tags):
        kinds = {258: (3, 1), 274: (3, 1), 50706: (1, 4)}
        entries = (struct.pack("<HHII", tag, *kinds.get(tag, (4, 1)), tags[tag]) for tag in tags)
        return struct.pack("<H", len(tags)) + b"".join(entries)

    head = (b"II*\0\10\0\0\0" + directory(first)).ljust(256, b"\0") + directory(sensor)
    picture = decode(head.ljust(512, b"\0") + preview + bytes(sensor[279]), "a.dng")
    assert (picture.width, picture.height) == (720, 960)
    assert distance(shown(picture), scene().rotate(-90, expand=True)) < 4


def test_a_video_gives_a_frame_past_its_black_start(tmp_path):
    path, image = tmp_path / "a.MP4", scene(size=(160, 120))
    with av.open(path, "w", "mp4") as video:
        stream = video.add_stream("mpeg4", 10, {"g": "5"}, width=160, height=120)
        for frame in [Image.new("RGB", image.size)] * 3 + [image] * 27:
            video.mux(stream.encode(av.VideoFrame.from_image(frame)))
        video.mux(stream.encode())
    for data in (path, path.read_bytes()):
        assert distance(shown(decode(data, path.name)), image) < 8
    assert content_id(path) == content_id(path.read_bytes()) != content_id(b"other")


@pytest.mark.parametrize("name", ["a.jpg", "a.mov", "a.nef"])
@pytest.mark.parametrize("data", [b"", b"plain text"])
def test_other_files_are_refused(name, data):
    with pytest.raises(UnreadablePicture, match=r"\w"):
        decode(data, name)


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize("size", [(480, 360), (2600, 400)])
def test_truncated_files_are_refused(progressive, size):
    data = saved(scene(size=size), progressive=progressive)
    with pytest.raises(UnreadablePicture, match="truncated"):
        decode(data[: len(data) * 3 // 4], "a.jpg")


@pytest.mark.parametrize("side", [15_000, 100_000])
def test_too_many_pixels_are_refused_from_the_header(side):
    data = saved(Image.new("L", (8, 8)), "PNG")
    header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    with pytest.raises(UnreadablePicture, match="too many pixels"):
        decode(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:], "a.png")


def test_open_image_fits_and_never_enlarges():
    data = saved(scene())
    assert [open_image(data, "a.jpg", side).size for side in (240, 999)] == [(240, 180), (480, 360)]


@given(
    st.tuples(st.integers(8, 90), st.integers(8, 90)),
    st.integers(0, 255),
    st.fixed_dictionaries(
        {
            "quality": st.sampled_from([30, 75, 92, 100]),
            "subsampling": st.integers(0, 2),
            "optimize": st.booleans(),
            "progressive": st.booleans(),
            "restart_marker_blocks": st.integers(0, 3),
        }
    ),
)
def test_block_means_agree_with_libjpeg(size, noise, options):
    levels = np.random.default_rng(noise).integers(0, noise + 1, size, np.uint8)
    data = saved(ImageOps.colorize(Image.fromarray(levels), "#504030", "#b0c0d0"), **options)
    ours, theirs = block_means(Image.open(io.BytesIO(data)), data), Image.open(io.BytesIO(data))
    theirs.draft("L", (1, 1))
    assert ours.size == theirs.size
    error = np.abs(np.asarray(ours.convert("L"), int) - np.asarray(theirs)).max()
    assert error <= (5 if options["progressive"] else 2)


@given(st.lists(st.tuples(st.integers(2, 1500), st.integers(0, 255)), min_size=1, max_size=4))
def test_a_damaged_jpeg_is_decoded_or_refused(changes):
    data = bytearray(saved(scene(size=(2600, 32))))
    for place, value in changes:
        data[place] = value
    try:
        assert max(shown(decode(bytes(data), "a.jpg")).size) <= 400
    except UnreadablePicture as error:
        assert not isinstance(error.__cause__, IndexError | KeyError | TypeError)


def test_every_real_camera_file_decodes(real_data):
    files = [
        f for f in (real_data / "camera-files").rglob("*.*") if f.suffix not in (".txt", ".rst")
    ]
    assert files
    for file in files:
        picture = decode(file, file.name)
        width, height = shown(picture).size
        assert width / height == pytest.approx(picture.width / picture.height, rel=0.03), file


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"format": "AVIF", "speed": 10}])
def test_large_photos_pass_pillows_own_limit(monkeypatch, options):
    # To this limit the picture is what a phone's 200 megapixels are to the usual one.
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 400_000)
    data = saved(scene(size=(1200, 900)), exif=tagged(6), **options)
    picture = decode(data, "a.jpg")
    assert (picture.width, picture.height) == (900, 1200)
    with pytest.raises(Image.DecompressionBombError):  # It still guards other code.
        Image.open(io.BytesIO(data))
