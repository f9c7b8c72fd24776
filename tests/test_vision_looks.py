import numpy as np
import polars as pl
import pytest
from PIL import Image, ImageDraw, ImageOps

from benchmarks.pictures import EDITS, copies, score_stacks
from eventlens.base.errors import InputError
from eventlens.read.pictures import extra, stacks
from eventlens.read.pictures.decode import decode
from eventlens.read.pictures.looks import load_looks
from eventlens.read.pictures.pictures import GIVEN, Pictures
from eventlens.read.pictures.sketch import sketch
from tests.test_vision_decode import saved, scene


def stacked(images):
    return stacks.find_stacks([sketch(image.convert("L")) for image in images]).tolist()


def table(*ids):
    return pl.DataFrame({"picture": ids}, {"picture": pl.String})


@pytest.fixture
def pictures(tmp_path):
    pictures = Pictures(tmp_path / "pictures.db")
    images = {"a": scene(), "copy": scene().reduce(2), "b": ImageOps.posterize(scene(1), 1)}
    for id, image in images.items():
        pictures.put(id, decode(saved(image), "a.jpg"))
    return pictures


@pytest.mark.parametrize("edit", EDITS)
def test_an_edited_copy_folds_with_its_original_alone(edit):
    copy = EDITS[edit](scene(), np.random.default_rng(0))
    assert stacked([scene(), scene(1), copy]) == [0, 1, 0]


def test_flat_and_dark_pictures_stay_apart():
    noise = np.random.default_rng(0).integers(0, 9, (3, 90, 120), np.uint8)
    flat = [Image.new("L", (120, 90), level) for level in (0, 0, 3, 255)]
    assert stacked([*flat, *map(Image.fromarray, noise)]) == list(range(7))
    assert stacked(flat) == list(range(4))
    assert stacked([]) == []


def test_pages_with_one_layout_and_other_words_stay_apart():
    random = np.random.default_rng(0)
    pages = [Image.new("L", (300, 400), "white") for _ in range(10)]
    for page in pages:
        lines = ("".join(random.choice(list("etaoinshrdl  "), 48)) for _ in range(22))
        ImageDraw.Draw(page).text((20, 20), "\n".join(lines), font_size=12)
    assert stacked(pages) == list(range(10))


def test_copies_are_found_across_the_leaves_of_the_search(monkeypatch):
    monkeypatch.setattr(stacks, "_LEAF", 32)
    images = [scene(seed, (96, 72)) for seed in range(150)]
    assert stacked(images + [image.crop((2, 2, 96, 72)) for image in images]) == [*range(150)] * 2


@pytest.mark.slow
def test_real_copies_fold(real_data):
    scores = score_stacks(copies(sorted((real_data / "albums").glob("*/*"))))
    assert min(scores["precision"], scores["recall"]) >= 0.98


def test_looks_follow_the_rows(pictures):
    ids = ["copy", None, "b", "a", "never decoded"]
    looks = load_looks(table(*ids), pictures, "basic")
    assert looks.has.tolist() == [True, False, True, True, False]
    assert looks.stack.tolist() == [0, -1, 1, 0, -1]
    vectors = looks.best(np.arange(5))
    assert np.linalg.norm(vectors, axis=1) == pytest.approx([1, 0, 1, 1, 0], abs=1e-5)
    assert vectors[0] @ vectors[3] > 0.95 > vectors[0] @ vectors[2]
    assert looks.cheap([]).shape == (0, vectors.shape[1])
    assert load_looks(table(*ids[::-1]), pictures, "basic").stack.tolist() == [-1, 0, 1, -1, 0]
    assert load_looks(table("b", "copy"), pictures, "basic").stack.tolist() == [0, 1]
    assert load_looks(table(None), pictures) is None


def test_given_vectors_replace_ours_if_most_pictures_have_one(pictures):
    pictures.put_vectors(GIVEN, ["a", "copy", "row"], np.array([[3, 4], [1, 0], [0, 2]]))
    looks = load_looks(table("a", "row", "b", "copy"), pictures)
    assert looks.best_name == looks.cheap_name == GIVEN
    assert np.allclose(looks.best(np.arange(3)), [[0.6, 0.8], [0, 1], [0, 0]])
    assert [kind.has.tolist() for kind in looks.others] == [[False, False, True, False]]
    assert len(set(looks.stack)) == 3


def test_vectors_of_each_width_are_compared_among_themselves(pictures):
    pictures.put_vectors(GIVEN, ["a", "row"], np.array([[3, 4], [0, 2]]))
    pictures.put_vectors(GIVEN, ["wide"], np.ones((1, 4)))
    looks = load_looks(table("a", "b", "row", "wide"), pictures, "basic")
    assert [np.flatnonzero(kind.has).tolist() for kind in looks.kinds] == [[0, 1], [2], [3]]
    assert [kind.best(np.arange(4)).shape[1] for kind in looks.others] == [2, 4]


@pytest.mark.parametrize("seed", range(3))
def test_stacks_that_grow_and_shrink_are_those_of_one_search(seed):
    random, pictures = np.random.default_rng(seed), Pictures(None)
    for n in range(24):
        image = scene(n // 3, (96, 72)).crop((n % 3, n % 3, 96, 72))
        pictures.put(f"{n:02}", decode(saved(image), "a.jpg"))
    for size in (5, 6, 20, 12, 24):
        numbers = np.sort(random.permutation(24)[:size])
        looks = load_looks(table(*(f"{n:02}" for n in numbers)), pictures, "basic")
        assert looks.stack.tolist() == np.searchsorted(numbers // 3, numbers // 3).tolist()


def test_only_new_pictures_are_compared(pictures, monkeypatch):
    load_looks(table("a", "copy"), pictures, "basic")
    load_looks(table("a"), pictures, "basic", is_whole=False)
    monkeypatch.setattr(stacks, "_agreement", None)
    assert load_looks(table("a", "copy"), pictures, "basic").stack.tolist() == [0, 0]


def test_forgotten_pictures_leave_no_bytes(pictures, tmp_path):
    piece = pictures.thumbnail("b")[1000:1040]
    pictures.remember("holiday/\udcffb.jpg", "1", '{"picture": "b"}')
    pictures.remember("a.jpg", "1", '{"picture": "a"}')
    assert "holiday/\udcffb.jpg" in pictures.recall(["holiday/\udcffb.jpg"])
    assert any(piece in file.read_bytes() for file in tmp_path.iterdir())
    pictures.forget(["b"])
    assert pictures.empty_log()
    left = b"".join(file.read_bytes() for file in tmp_path.iterdir())
    assert piece not in left and b"holiday" not in left
    assert pictures.has("a") and pictures.recall(["a.jpg"]) and not pictures.has("b")


def test_without_the_extra(pictures, monkeypatch):
    monkeypatch.setattr("eventlens.base.errors.find_spec", lambda module: None)
    assert load_looks(table("a"), pictures).best_name == "basic"
    for name in ("vlad", "siglip"):
        with pytest.raises(InputError, match="vision extra"):
            load_looks(table("a"), pictures, name)


@pytest.mark.parametrize("name", ["vlad", "siglip"])
def test_the_extra_embeds_on_demand_and_once(pictures, name):
    if not extra.is_installed(name):
        pytest.skip("needs the vision extra")
    pictures.put("flat", decode(saved(Image.new("RGB", (9, 9))), "a.jpg"))
    pictures.put("b2", decode(saved(ImageOps.posterize(scene(1), 1).crop((9, 9, 480, 360))), "a"))
    ids, steps = ["b", "b2", "flat", "a"], []
    looks = load_looks(table(*ids), pictures, name, steps.append)
    vectors = looks.best(np.arange(3))
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-5)
    scenes = pictures.vectors(name, ids)
    assert set(scenes) == {"b", "b2", "flat"}
    assert scenes["b"] @ scenes["b2"] > scenes["b"] @ scenes["flat"] + 0.1
    steps.clear()
    assert np.array_equal(looks.best(np.arange(3)), vectors) and not steps
