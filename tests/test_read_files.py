"""Every file format, clean and broken."""

import bz2
import csv
import gzip
import io
import json
import subprocess
import sys
from datetime import date, datetime, time
from urllib.parse import quote_plus, unquote_plus

import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from eventlens.base.errors import InputError
from eventlens.base.items import SCHEMA
from eventlens.base.settings import Settings
from eventlens.present.export import WRITERS, write_table
from eventlens.read import read, read_table
from eventlens.read.content import Content
from eventlens.read.sources import read_content

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

NOON = "2012-06-16 12:00:00"
HEADER = ["id", "user", "taken", "lat", "lon", "title", "tags"]
ROWS = [
    ["007", "ann", NOON, "45.75", "4.85", 'Fête "des"\nlumières', "lyon,new york"],
    ["1234567890123456789", "bo", "2012-06-17 08:30:00", "", "", "", "rain"],
]
RECORDS = [{k: v for k, v in zip(HEADER, row, strict=True) if v} for row in ROWS]
EXPECTED = [
    ("007", "ann", datetime(2012, 6, 16, 12), 45.75, 4.85, ROWS[0][5], "lyon,new york"),
    (ROWS[1][0], "bo", datetime(2012, 6, 17, 8, 30), None, None, None, "rain"),
]


def delimited(rows=(HEADER, *ROWS), **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return text.getvalue()


def json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.fixture(scope="module")
def save(tmp_path_factory):
    folder = tmp_path_factory.mktemp("in [1] é")

    def save(content, name="input"):
        path = folder / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


def lost(reading):
    return reading.problems.filter(~pl.col("kept"))["line"].to_list()


CSV = delimited()
SAME_TABLE = {
    "csv": CSV,
    "gzip": gzip.compress(CSV.encode()),
    "gzip in parts": gzip.compress(CSV[:50].encode()) + gzip.compress(CSV[50:].encode()),
    "zstd": zstd.compress(CSV.encode()),
    "bz2": bz2.compress(CSV.encode()),
    "byte order mark": "\ufeff" + delimited(quoting=csv.QUOTE_ALL),
    "tabs": delimited(delimiter="\t"),
    "bars": delimited(delimiter="|"),
    "decimal commas": "sep=;\n" + delimited(delimiter=";").replace(".", ","),
    "windows": delimited(lineterminator="\r\n"),
    "old mac": CSV.replace("\n", "\r"),
    "title": '\nPhotos by date\n"My 5" trip,,\nDate,2024-01-31\n,,\n' + CSV,
    "blank rows": delimited([HEADER, [], ROWS[0], ["  "], ROWS[1], [""] * 7, []]),
    "trailing separator": delimited([[*row, ""] for row in (HEADER, *ROWS)]),
    "trailing separator in rows": delimited([HEADER, *([*row, ""] for row in ROWS)]),
    "padded": delimited(quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "other names": delimited(
        [["Photo ID", "OWNER ", "Date_Taken", "Latitude (°)", "lng", "Title", "Keywords"], *ROWS]
    ),
    "json": json.dumps(RECORDS, indent=2),
    "json with a record a line": "[\n" + ",\n".join(map(json.dumps, RECORDS)) + "\n]",
    "json in an envelope": json.dumps({"created": "2024-01-31", "result": {}, "items": RECORDS}),
    "json documents in a row": "\n".join(json.dumps(record, indent=1) for record in RECORDS),
    "json by id": json.dumps({record["id"]: record for record in RECORDS}),
    "json as pandas writes it": pd.DataFrame(RECORDS).to_json(),
    "json lines": "\ufeff" + json_lines(RECORDS) + "\n",
    "json lines in two cases": json_lines(
        [RECORDS[0], {name.upper(): value for name, value in RECORDS[1].items()}]
    ),
    "json lines in gzip": gzip.compress(json_lines(RECORDS).encode()),
}


@pytest.mark.parametrize("name", SAME_TABLE)
def test_one_table_saved_many_ways(save, name):
    path = save(SAME_TABLE[name])
    found = read([path])
    assert found.items.select(HEADER).rows() == EXPECTED
    assert found.items.schema == SCHEMA
    assert found.problems.is_empty()
    assert set(found.items["source"]) == {str(path.resolve())}
    assert (found.inputs[0].rows, found.inputs[0].kept) == (2, 2)


@pytest.mark.parametrize("broken", ["", f"8,{NOON},a,b,c\n"], ids=["well-formed", "mended"])
def test_problems_have_physical_line_numbers(save, broken):
    text = f'Title\nid,taken,title\n\n1,{NOON},"a\nb\n\nc"\n\n2,soon,"d\ne"\n3,later,\n{broken}'
    problems = read([save(text)]).problems.filter("kept")
    assert problems.select("line", "value").rows() == [(9, "soon"), (11, "later")]


@pytest.mark.parametrize(
    "line",
    [f"2,{NOON},a,b,c", "garbage", f'2,"{NOON},a,b,c', "id,taken,title,tags", "Total,,3,", ",,-,-"],
)
def test_a_line_that_is_no_row_costs_only_itself(save, line):
    found = read([save(f'id,taken,title,tags\n1,{NOON},"a\nb",\n{line}\n3,{NOON},"c",d\n4,,,\n')])
    assert found.items["id"].to_list() == ["1", "3", "4"]
    assert lost(found) == [4]
    assert (found.inputs[0].rows, found.inputs[0].unreadable) == (4, 1)


@pytest.mark.parametrize("title", ['"unclosed', 'a 5" nail', '"Hi" she said', '"a "b" c'])
def test_stray_quotes_swallow_no_rows(save, title):
    titles = [title, "plain", '"a,b"', title, "plain"]
    text = "id,taken,title,user\n" + "".join(f"{n},{NOON},{t},u\n" for n, t in enumerate(titles))
    found = read([save(text)]).items
    assert found.select("id", "user").rows() == [(str(n), "u") for n in range(5)]
    assert found["title"][2] == "a,b"


@pytest.mark.parametrize(
    "text",
    ["taken,title\n2012,ok\n2012,fête", '\n{"taken": 2012}\n{"taken": 2012, "title": "fête"}'],
)
def test_bytes_that_are_not_utf8_are_reported(save, text):
    found = read([save(text.encode("latin-1"))], Settings(encoding="utf-8"))
    assert found.items.height == 2
    assert found.problems["line"].to_list() == [3]
    assert "UTF-8" in found.problems["cause"][0]


def test_rows_inside_a_value_are_freed_or_reported(save):
    start = f'id,taken,title\n1,{NOON},"open\n2,{NOON},b\n3,{NOON},'
    assert read([save(start + '"say "c"\n')]).items["id"].to_list() == ["1", "2", "3"]
    # This one is valid CSV, so it is read as written.
    found = read([save(start + 'a 5"\n')])
    assert found.items.height == 1
    assert "quote left open" in found.problems["cause"].item()


CELLS = st.text('ab,;" \n\té', max_size=8).map(lambda text: f"<{text}>")


@given(st.lists(st.tuples(CELLS, CELLS), min_size=1), st.sampled_from(",;\t"), st.booleans())
def test_csv_agrees_with_python(save, texts, separator, ragged):
    rows = [[str(n), NOON, *pair] for n, pair in enumerate(texts)]
    table = [["id", "taken", "title", "note"], *rows, *[list("abcdef")] * ragged]
    text = delimited(table, delimiter=separator)
    found = read([save(text)])
    assert found.items.select("title", "note").rows() == texts
    assert lost(found) == [text.count("\n")] * ragged


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (" \n\n", "is empty"),
        ("id,Shot\n1,2012\n", "no time column.*--column taken=NAME.*'Shot'"),
        ("Some notes on a trip.\nMore of them.\n", "no time column"),
        ("id,taken\n1,2012,x\n", "no row that can be read; line 2: 3 fields"),
        ("id,taken\n1,soon\n", "line 2: 'soon'"),
        (b"\xff\xd8\xff\xe0" + bytes(range(256)), "no known format"),
        (gzip.compress(CSV.encode(), mtime=0)[:-12], "cut short"),
        (zstd.compress(CSV.encode())[:-5], "cut short"),
        (b"PAR1 and no more", "damaged Parquet"),
        (b"PK\x03\x04 and no more", "xlsx"),
        ('[{"taken": "2012"},\n {"taken": }]', "line 2: not valid JSON"),
        ("[" * 100_000, "nested too deeply"),
        ("[1, 2]", "not a JSON object"),
        ('{"stat": "fail", "message": "Invalid API Key"}', "Invalid API Key"),
        ("<photos>\n<photo id='1'></photos>", "XML.*line 2"),
        ("<html><p/></html>", "no <photo>"),
        ("<a>" * 100_000, "XML"),
        ("taken" + ",c" * 6000, "limit"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_files_that_are_refused(save, content, message):
    with pytest.raises(InputError, match=f"input: .*{message}"):
        read([save(content)])


def test_missing_files_and_folders(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        read([tmp_path / "gone.csv"])
    with pytest.raises(InputError, match="is a folder"):
        read([tmp_path])


@pytest.mark.parametrize(
    "content", ["id,taken\n", "id,taken", "[]", '{"photos": {"photo": []}}', "<photos/>"]
)
def test_an_input_with_no_rows_gives_no_items(save, content):
    assert read([save(content)]).items.equals(SCHEMA.to_frame())


def test_several_inputs(save):
    first, second = (
        save(f"id,taken,views\n1,{NOON},many\n", "a.csv"),
        save(f"id,Shot\n1,{NOON}\n", "b.csv"),
    )
    frame = pl.DataFrame({"id": [1], "taken": [NOON], "views": [3]})
    found = read([first, str(second), frame, first], Settings(columns={"taken": "Shot"}))
    assert found.items.select("id", "views").rows() == [("1", "many"), ("1", None), ("1", "3")]
    assert found.items["source"].n_unique() == len(found.inputs) == 3


@pytest.mark.parametrize("bad", ['{"id": 2, "taken": ', "plain words", "17", "[" * 9000])
@pytest.mark.parametrize("place", [0, 1, 3])
def test_a_bad_json_line_costs_only_itself(save, bad, place):
    ids = [1234567890123456789, 2.5, "03"]
    lines = [json.dumps({"id": id, "taken": NOON, "tags": ["a", "b c"]}) for id in ids]
    lines.insert(place, bad)
    found = read([save("\n".join(lines), "posts.jsonl")])
    assert found.items.select("id", "tags").rows() == [(str(id), "a,b c") for id in ids]
    assert lost(found) == [place + 1]


def test_json_documents_have_line_numbers(save):
    text = '{"data": [\n{"taken": "2012", "a": {"b": "}{\\""}},\n\n{"taken":\n"soon"}]}'
    assert read([save(text)]).problems["line"].to_list() == [4]


def test_half_an_emoji_costs_no_text(save):
    path = save(json_lines([{"created_at": NOON, "text": "cut \ud83d here"}] * 2))
    assert read([path]).items["title"].to_list() == ["cut ? here"] * 2


@pytest.mark.parametrize("write", [json_lines, lambda posts: json.dumps({"statuses": posts})])
def test_tweets(save, write):
    tweet = {
        "id": 255819937879306241,
        "created_at": "Wed Oct 10 20:19:24 +0000 2012",
        "text": "Lights #lyon",
        "user": {"id": 7, "id_str": "7", "screen_name": "ann"},
        "coordinates": {"type": "Point", "coordinates": [4.85, 45.75]},
    }
    found = read([save(write([tweet, {**tweet, "id": 2, "coordinates": None}]))]).items
    local = datetime(2012, 10, 10, 22, 19, 24)
    assert found.select(HEADER).rows() == [
        ("255819937879306241", "7", local, 45.75, 4.85, "Lights #lyon", "lyon"),
        ("2", "7", local, None, None, "Lights #lyon", "lyon"),
    ]
    options = Settings(columns={"user": "user.screen_name"})
    assert read([save(write([tweet]))], options).items["user"][0] == "ann"


def flickr_page(id):
    photo = {"id": id, "owner": "1@N00", "ownername": "Ann", "datetaken": NOON, "license": 4}
    photo |= {"dateupload": "1339873509", "description": {"_content": "Hi"}, "tags": "red car"}
    return {"photos": {"page": 1, "photo": [photo | {"latitude": 0, "longitude": 0}]}, "stat": "ok"}


@pytest.mark.parametrize(
    "content",
    [
        f"jsonFlickrApi({json.dumps(flickr_page('5'))})",
        json.dumps([flickr_page("5"), flickr_page("6")]),
        json_lines([flickr_page("5"), flickr_page("6")]),
        json.dumps(
            {
                "photo": {
                    "id": "5",
                    "owner": {"nsid": "1@N00"},
                    "license": "4",
                    "description": {"_content": "Hi"},
                    "dates": {"posted": "1339873509", "taken": NOON, "takengranularity": 0},
                    "tags": {"tag": [{"raw": "red"}, {"raw": "car"}]},
                }
            }
        ),
        f'<rsp stat="ok"><photos><photo id="5" owner="1@N00" datetaken="{NOON}" license="4"'
        ' dateupload="1339873509" tags="red car">'
        "<description>Hi</description></photo></photos></rsp>",
    ],
    ids=["call", "pages", "a page a line", "getInfo", "xml"],
)
def test_flickr_replies(save, content):
    found = read([save(content)]).items
    assert found.select("id", "user", "description", "tags", "licence", "lat").row(0) == (
        "5",
        "1@N00",
        "Hi",
        "red,car",
        "CC BY 2.0",
        None,
    )
    assert found.select("taken", "uploaded").row(0) == (
        datetime(2012, 6, 16, 12),
        datetime(2012, 6, 16, 19, 5, 9),
    )


SED_2013 = f"""<?xml version="1.0" encoding="UTF-8"?>
<photos>
  <photo id="1" username="ann" dateTaken="{NOON}" dateUploaded="{NOON}.0" >
    <title>Rock &amp; roll</title><!-- live -->
    <tags><tag>new york</tag><tag>gig</tag></tags>
    <location latitude="45.75" longitude="4.85"/>
  </photo>
  <photo id="2_7" username="bo" dateTaken="soon"><title/><tags><tag>open air</tag></tags></photo>
</photos>"""


def test_sed_2013(save):
    found = read([save(SED_2013)])
    assert found.items.select(HEADER).rows() == [
        ("1", "ann", datetime(2012, 6, 16, 12), 45.75, 4.85, "Rock & roll", "new york,gig"),
        ("2_7", "bo", None, None, None, None, "open air"),
    ]
    assert found.problems["line"].to_list() == [8]


def test_sed_2014_and_div400(save):
    record = {"photoID": 5, "username": "ann", "dateTaken": NOON, "latitude": 1.5, "longitude": 2}
    sed = save(json_lines([record | {"tags": ["a", "b"]}, record | {"photoID": 6}]), "sed.json")
    div = save(
        f'<photos><photo id="5" username="ann" date_taken="{NOON}"'
        ' latitude="1.5" longitude="2" tags="a b"/></photos>'
    )
    for path in (sed, div):
        expected = ("5", "ann", datetime(2012, 6, 16, 12), 1.5, 2, None, "a,b")
        assert read([path]).items.select(HEADER).row(0) == expected


def test_xml_reads_no_external_entity(save):
    other = save("private", "other.txt")
    doctype = f'<!DOCTYPE photos [<!ENTITY other SYSTEM "{other.as_uri()}">]>'
    with pytest.raises(InputError, match="other"):
        read([save(f'{doctype}<photo dateTaken="2012"><title>&other;</title></photo>')])


def yfcc_row(id, lon="4.85", lat="45.75", long=False):
    fields = [
        id,
        "1@N00",
        "ann",
        f"{NOON}.0",
        "1339873509",
        "Canon+EOS",
        '"F%C3%AAte+%2B+100%2525',
        "",
    ]
    fields += ["black+%26+white,a%2Cb", "lastfm%3Aevent%3D1", lon, lat, "16", "http://a.example/p"]
    fields += ["http://a.example/p.jpg", "Attribution License", "", "1", "2", "s", "s", "jpg", "0"]
    return "\t".join(["0", id, "f00d", *fields[1:]] if long else fields) + "\n"


@pytest.mark.slow
@pytest.mark.parametrize("long", [False, True])
@pytest.mark.parametrize("pack", [bytes, bz2.compress])
def test_yfcc(save, long, pack):
    text = yfcc_row("5", long=long) + "6\tcut\n" + yfcc_row("7", "-1.0", "-1.0", long)
    found = read([save(pack(text.encode()))])
    tags = "black & white,a b,lastfm:event=1"
    assert found.items.select(HEADER).rows() == [
        ("5", "1@N00", datetime(2012, 6, 16, 12), 45.75, 4.85, '"Fête + 100%25', tags),
        ("7", "1@N00", datetime(2012, 6, 16, 12), None, None, '"Fête + 100%25', tags),
    ]
    assert found.items.select("device", "description").row(0) == ("Canon EOS", None)
    assert lost(found) == [2]


@given(
    st.lists(st.text('%+=3DC3A902 _"é\r') | st.text().map(quote_plus), min_size=1),
    st.sampled_from(["\n", "\r\n"]),
)
def test_form_decoding_agrees_with_urllib(texts, end):
    rows = (yfcc_row("5")[:-1].replace("Canon+EOS", text) for text in texts)
    [table] = read_content(Content(end.join(rows).encode()), "dump", {}, private=False)
    assert table.cells["device"].to_list() == [unquote_plus(text) or None for text in texts]
    assert table.cells["is_video"].to_list() == ["0"] * len(texts)


def test_workbooks(tmp_path):
    path = tmp_path / "trip.xlsx"
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yyyy hh:mm"}) as book:
        book.add_worksheet("Notes").write(0, 0, "Nothing here")
        first = book.add_worksheet("Ann")
        first.write(1, 1, "My trip")
        first.write_row(3, 1, HEADER)
        first.write_row(4, 1, EXPECTED[0])
        first.write_row(5, 1, [12495001065, "ann", "soon"])
        second = book.add_worksheet("Bo")
        second.write_row(0, 0, ["ID", "Date", "Time"])
        second.write_row(1, 0, ["007", date(2012, 6, 17), time(8, 30)])
    found = read([path])
    assert found.items.select(HEADER).row(0) == EXPECTED[0]
    assert found.items.select("id", "taken").rows()[1:] == [
        ("12495001065", None),
        ("007", datetime(2012, 6, 17, 8, 30)),
    ]
    assert found.items["source"].n_unique() == 2
    assert found.problems["line"].to_list() == [6]


def test_typed_frames_and_parquet(tmp_path):
    frame = pl.DataFrame(EXPECTED, HEADER, orient="row").with_columns(
        pl.col("tags").str.split(","),
        pl.col("user").cast(pl.Categorical),
        views=pl.Series([3, None]),
    )
    frame.write_parquet(tmp_path / "a.parquet")
    for given_input in (frame, frame.lazy(), tmp_path / "a.parquet"):
        found = read([given_input]).items
        assert found.select(HEADER).rows() == EXPECTED
        assert found["views"].to_list() == [3, None]


def test_pandas_types():
    times = pd.DatetimeIndex([NOON, NOON], tz="Asia/Tokyo")
    columns = {
        "id": pd.array([1234567890123456789, 2], "Int64"),
        "user": [12.0, float("nan")],
        "tags": [["a", "b c"], None],
        "uploaded": pd.to_datetime(["2012-06-16T12:00:00+02:00", None]),
        0: pd.Categorical(["x", None]),
    }
    found = read([pd.DataFrame(columns, index=times)]).items
    assert found.select("id", "user", "tags", "uploaded", "utc_offset", "0").rows() == [
        ("1234567890123456789", "12", "a,b c", datetime(2012, 6, 16, 10), 540, "x"),
        ("2", None, None, None, 540, None),
    ]


def test_pandas_and_workbooks_need_no_pyarrow(tmp_path):
    pl.DataFrame({"taken": [NOON], "user": ["bo"]}).write_excel(tmp_path / "a.xlsx")
    script = (
        "import sys; sys.modules['pyarrow'] = None\n"
        "import pandas; from eventlens.read import read\n"
        "frame = pandas.DataFrame({'taken': ['2012'], 'user': ['ann']})\n"
        "print(*read([frame, sys.argv[1]]).items['user'])"
    )
    command = [sys.executable, "-c", script, tmp_path / "a.xlsx"]
    assert subprocess.run(command, capture_output=True, text=True).stdout == "ann bo\n"


@pytest.mark.parametrize("suffix", WRITERS)
def test_exports_read_back_as_the_same_items(tmp_path, suffix):
    frame = pl.DataFrame(
        {
            "id": ["007", "-1", "3", "4", "5"],
            "taken": [
                "2012-06-16T12:00:00.25+02:00",
                "2012-06",
                "2012-06-16T00:00:00Z",
                None,
                NOON,
            ],
            "uploaded": [NOON, None, None, NOON, None],
            "lat": [-33.5, None, None, None, None],
            "lon": [151.25, None, None, None, None],
            "title": ["=1+1", "@ann #hi", "'tis", None, "a\nb"],
            "tags": [["new york"], None, None, None, None],
        }
    )
    items = read([frame]).items
    write_table(items.with_columns(event=1), tmp_path / f"items{suffix}")
    again = read([tmp_path / f"items{suffix}"])
    assert again.items.select(SCHEMA.names()).drop("source").rows() == items.drop("source").rows()
    assert again.problems.is_empty()


@pytest.mark.parametrize(
    "text",
    [
        "doc,label\n01,camera\n\n",
        "doc\tlabel\n01\tcamera",
        "doc label \n01 camera\n",
        '[{"doc": "01", "label": "camera"}]',
    ],
)
def test_read_table(save, text):
    assert read_table(save(text)).to_dicts() == [{"doc": "01", "label": "camera"}]


def test_read_table_refuses_a_broken_row(save):
    with pytest.raises(InputError, match="line 3"):
        read_table(save("id,event\n1,a\n2,b,c\n"))


@pytest.mark.slow
@pytest.mark.parametrize(
    "sample",
    [CSV, SAME_TABLE["json"], json_lines(RECORDS * 2), SED_2013, yfcc_row("5") * 2],
    ids=["csv", "json", "jsonl", "xml", "yfcc"],
)
@given(
    st.lists(
        st.tuples(
            st.floats(0, 1), st.integers(0, 9), st.sampled_from(b'",\n\r\t{}[]<:\\ \x00\xff0')
        ),
        max_size=5,
    )
)
def test_damage_gives_items_or_a_clear_error(save, sample, edits):
    data = bytearray(sample.encode())
    for where, length, byte in edits:
        start = int(where * len(data))
        data[start : start + length] = [byte]
    try:
        found = read([save(bytes(data))])
    except InputError as error:
        assert not isinstance(error.__cause__, pl.exceptions.PolarsError)
    else:
        record = found.inputs[0]
        assert found.items.select(SCHEMA.names()).schema == SCHEMA
        assert record.rows == found.items.height + len(lost(found)) + record.repeated


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("sed2013/sample.xml", 1799),
        ("tweets/day.csv.gz", 16127),
        ("formats/yfcc100m/flickrSample.txt", 100),
        ("formats/flickr_api/flickr_example_pretty.json", 30),
    ],
)
def test_real_files(real_data, name, count):
    found = read([real_data / name])
    assert found.items.drop_nulls("user").height == count
    assert found.problems.is_empty()
