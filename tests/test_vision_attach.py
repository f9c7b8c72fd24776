import gzip

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eventlens.base.errors import InputError
from eventlens.read import read
from eventlens.read.attach import attach_pictures
from eventlens.read.pictures import decode
from eventlens.read.pictures.pictures import GIVEN, Pictures
from eventlens.read.vectors import read_vectors
from tests.test_media_exports import jpeg, write

IDS = ["007", "8", "9"]
VECTORS = np.array([[1, 0.5], [0, 2], [3, -1]], np.float32)


def table(ids, **columns):
    return read([pl.DataFrame({"id": ids, "taken": "2020-01-01 10:00", **columns})]).items


def test_images_are_found_by_id_or_path_and_decoded_once(tmp_path, monkeypatch):
    names = {
        "a": "deep/er/A.JPEG",
        "30410016513": "30410016513_b941ab820b_z.jpg",
        "12345678": "title_12345678_o.jpg",
        "xY": "one/xY.jpg",
        "Xy": "two/Xy.jpg",
        "by path": "two/same.jpg",
    }
    members = {name: jpeg(n) for n, name in enumerate(names.values())}
    write(tmp_path / "in", members | {"one/same.jpg": jpeg(9) + b"0", "bad.jpg": b"text"})
    write(tmp_path, {"outside.jpg": jpeg(8)})
    paths = [None] * 5 + [".\\two\\same.jpg", "../outside.jpg", None, None]
    items, pictures = table([*names, "missing", "same", "bad"], path=paths), Pictures(None)
    found, problems = attach_pictures(items, pictures, images=tmp_path / "in")
    assert found["picture"].to_list() == [*map(decode.content_id, members.values()), *[None] * 3]
    assert problems["value"].to_list() == ["missing", "same", "bad"]
    for cause, word in zip(problems["cause"], ("no picture", "different", "bad.jpg"), strict=True):
        assert cause.startswith(word)
    monkeypatch.delattr(decode, "content_id")
    assert attach_pictures(items, pictures, images=tmp_path / "in")[0].equals(found)
    with pytest.raises(InputError, match="no such folder"):
        attach_pictures(items, pictures, images=tmp_path / "nowhere")


def text(content):
    return lambda file: file.write(content.encode())


FORMS = {
    "bare": text("9,3,-1\n007,1,0.5\n8,0,2\nother,1,1\n"),
    "header": text("\ufeffid,0,1\r\n007,1,0.5\r\n\r\n8,0,2\r\n9,3,-1\r\n,,\r\n"),
    "title": text('My vectors\nid;a;b\n"007";1;0,5\n8;0;2\n9;3;-1\n'),
    "tabs": text("007\t1\t0.5\n8\t0\t2\n9\t3\t-1e0\n9\t3\t-1\n"),
    "spaces": text("007 1 0.5\n8 0 2\n9 3 -1\n"),
    "padded": text("007, 1, 0.5,\n8, 0, 2,\n9, 3, -1,\n"),
    "gzip": lambda file: file.write(gzip.compress(b"007,1,0.5\n8,0,2\n9,3,-1\n")),
    "npy": lambda file: np.save(file, VECTORS),
    "npz": lambda file: np.savez(file, ids=IDS[::-1], features=VECTORS[::-1]),
    "wide": pl.DataFrame({"a": VECTORS[:, 0], "b": VECTORS[:, 1], "ID": IDS}).write_parquet,
    "lists": pl.DataFrame({"photo": IDS, "vector": VECTORS.tolist()}).write_parquet,
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_vectors_gives_the_same(tmp_path, form):
    with (tmp_path / "v").open("wb") as file:
        FORMS[form](file)
    pictures = Pictures(None)
    items, problems = attach_pictures(table(IDS), pictures, vectors=tmp_path / "v")
    stored = pictures.vectors(GIVEN, items["picture"])
    assert np.array_equal([stored[key] for key in items["picture"]], VECTORS)
    assert problems.is_empty()


def test_bad_lines_are_reported_and_a_picture_keeps_its_key(tmp_path):
    lines = b"a,1,2\nb,1,x\nc,0,0\nd,1\ne,1,2,3\ng,3,4\nh,3,4\n"
    write(tmp_path, {"v.csv": lines, "a.jpg": jpeg(0)})
    items, problems = attach_pictures(
        table(list("abcdefgh")), Pictures(None), images=tmp_path, vectors=tmp_path / "v.csv"
    )
    assert problems.filter(field="vector")["value"].to_list() == list("bcdef")
    assert items["picture"][0] == decode.content_id(jpeg(0))
    assert items["picture"].null_count() == 5 and items["picture"][6] == items["picture"][7]


@pytest.mark.parametrize(
    ("save", "message"),
    [
        (lambda file: np.save(file, VECTORS[:2]), "2 vectors for 3 items"),
        (lambda file: np.save(file, VECTORS[:, 0]), "a row of numbers"),
        (lambda file: np.save(file, VECTORS.astype(object)), "pickled"),
        (lambda file: np.savez(file, ids=np.array(IDS, object), v=VECTORS), "pickled"),
        (lambda file: np.savez(file, ids=IDS[:2], v=VECTORS), "2 ids for 3"),
        (text("x,1,2\n"), "names none of the items"),
        (text("8,1,2\n8,2,1\n"), "different vectors for the id '8'"),
        (text(""), "--vectors"),
    ],
)
def test_bad_vector_files(tmp_path, save, message):
    with (tmp_path / "v").open("wb") as file:
        save(file)
    with pytest.raises(InputError, match=message):
        attach_pictures(table(IDS), Pictures(None), vectors=tmp_path / "v")


@given(
    st.sampled_from([b"", b"8,1,2\n", b"PAR1", b"PK\x03\x04", b"\x93NUMPY\x01\x00", b"\x1f\x8b"]),
    st.binary() | st.text('89,;\t "\n.e-').map(str.encode),
)
def test_fuzzed_vector_files(tmp_path_factory, start, rest):
    path = tmp_path_factory.mktemp("fuzz") / "v"
    path.write_bytes(start + rest)
    try:
        rows, vectors = read_vectors(path, pl.Series(IDS))
    except InputError as error:
        assert str(path) in str(error)
    else:
        assert len(rows) == len(vectors) <= 3


def test_real_descriptors(real_data):
    path = real_data / "diversity" / "vectors" / "LBP.csv.gz"
    lines = [line.split(",") for line in gzip.decompress(path.read_bytes()).decode().split()[:50]]
    _, vectors = read_vectors(path, pl.Series([line[0] for line in lines]))
    assert np.allclose(vectors, np.array([line[1:] for line in lines], float))
