"""Files as people save them. Each gives what the clean file gives, or a refusal that says what to do."""

import gzip
import io
import json
from datetime import date, timedelta

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from fda_api.reading.file import read_dataset
from fda_api.reading.options import ReadOptions
from fda_api.uploads import summary_of
from fda_methods.datasets import Dataset
from fda_methods.documents import to_json
from fda_methods.problems import ProblemError

IDS, T = ["007", "José", "c10"], [0, 1.5, 3, 10]
VALUES = np.array([[1.5, -2, 1234.5, 4], [5, np.nan, 7.25, 8], [9, 10, 11, 0.125]])
FRAME = pd.DataFrame(VALUES, pd.Index(IDS, name="id"), T)
LONG = FRAME.reset_index().melt("id", var_name="t").astype({"t": float})
ORDER = [0, 2, 1]  # the natural order of the ids

SHAPES = {"rows": FRAME.reset_index(), "columns": FRAME.T.rename_axis("t").reset_index(), "long": LONG}


def read(content, **options):
    content = content.encode() if isinstance(content, str) else content
    document = read_dataset(content, ReadOptions(**options), 1 << 24)
    assert json.loads(to_json(summary_of(document)))["curve_count"] == len(document["ids"])
    return document


def curves(content, **options):
    document = read(content, **options)
    (found,) = document["dimensions"].values()
    return document["layout"], document["ids"], found["t"].tolist(), found["values"].tolist()


def refusal(content, **options):
    with pytest.raises(ProblemError) as caught:
        read(content, **options)
    return caught.value.problem.detail


def csv(frame, **options):
    return frame.to_csv(**{"index": False, **options})


def workbook(*sheets, above=()):
    book = openpyxl.Workbook()
    for frame in sheets:
        sheet = book.create_sheet()
        for row in [
            *above,
            frame.columns.tolist(),
            *frame.astype(object).where(frame.notna(), None).values.tolist(),
        ]:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def renamed(frame, rule):
    return frame.rename(columns=lambda name: rule(name) if name in ("id", "t", "value") else name)


SAVINGS = {
    "clean": csv,
    "tabs": lambda f: csv(f, sep="\t"),
    "semicolons": lambda f: csv(f, sep=";"),
    "decimal commas": lambda f: csv(f, sep=";").replace(".", ","),
    "quoted decimal commas": lambda f: csv(f, quoting=1).replace(".", ","),
    "thousands": lambda f: csv(f, sep=";").replace(".", ",").replace("1234", "1.234"),
    "byte-order mark": lambda f: csv(f).encode("utf-8-sig"),
    "UTF-16": lambda f: csv(f, sep="\t", lineterminator="\r\n").encode("utf-16"),
    "Windows-1252": lambda f: csv(f).encode("cp1252"),
    "decomposed accents": lambda f: csv(f).replace("é", "e\u0301"),
    "old Mac line ends": lambda f: csv(f, lineterminator="\r"),
    "gzip": lambda f: gzip.compress(csv(f).encode()),
    "a title": lambda f: "Heights, by visit\n\n" + csv(f),
    "a padded title": lambda f: "Heights" + "," * (f.shape[1] - 1) + "\n" + csv(f),
    "a sep line": lambda f: "sep=;\n" + csv(f, sep=";"),
    "a remark below": lambda f: csv(f) + "\nSource: our own survey\n",
    "blank rows": lambda f: csv(f).replace("\n", "\n\n  \n") + "," * (f.shape[1] - 1) + "\n",
    "stray spaces": lambda f: csv(f).replace(",", " , "),
    "spaces before quotes": lambda f: csv(f, quoting=1).replace(",", ", "),
    "a trailing separator": lambda f: csv(f).replace("\n", ",\n"),
    "capitals": lambda f: csv(renamed(f, str.upper)),
    "NA": lambda f: csv(f, na_rep="NA"),
    "a real minus sign": lambda f: csv(f).replace("-", "−"),
    "pandas' index": lambda f: f.to_csv(),
    "R's row names": lambda f: f.set_axis(range(1, len(f) + 1)).to_csv(quoting=2, na_rep="NA"),
    "R's write.table": lambda f: f.set_axis(range(1, len(f) + 1)).to_csv(sep="\t", index_label=False),
    "R's write.table with spaces": lambda f: f.set_axis(range(1, len(f) + 1)).to_csv(
        sep=" ", index_label=False, quoting=2, na_rep="NA"
    ),
    "xlsx": workbook,
    "xlsx with notes": lambda f: workbook(pd.DataFrame({"About": ["Heights"]}), f),
    "xlsx with a title": lambda f: workbook(f, above=[["Heights"], []]),
    "Parquet from pandas": lambda f: f.rename(columns=str).to_parquet(),
    "Parquet from Polars": lambda f: (
        pl.from_pandas(f.rename(columns=str)).write_parquet(b := io.BytesIO()),
        b.getvalue(),
    )[1],
}


@pytest.mark.parametrize("layout", SHAPES)
@pytest.mark.parametrize("save", SAVINGS.values(), ids=SAVINGS)
def test_each_way_of_saving_gives_the_same_curves(layout, save):
    found_layout, ids, t, values = curves(save(SHAPES[layout]))
    order = ORDER if layout == "long" else [0, 1, 2]
    assert (found_layout, ids, t) == (layout, [IDS[row] for row in order], T)
    assert_array_equal(values, VALUES[order])


@pytest.mark.parametrize(
    ("header", "t"),
    [
        ("X850,X852.5,X855", [850, 852.5, 855]),
        ("day_1,Day_2,DAY_10", [1, 2, 10]),
        ("850 nm,852.5 nm,855nm", [850, 852.5, 855]),
        ("4000 cm-1,3998 cm-1,3996 cm-1", [4000, 3998, 3996]),
        ("week-1,week-2,week-4", [1, 2, 4]),
        ("t-1,t0,t1", [-1, 0, 1]),
        ("X.1,X0,X1", [-1, 0, 1]),
        ("-.5,0,1e1", [-0.5, 0, 10]),
        ("2024-02-28,2024-02-29,2024-03-02", [0, 1, 3]),
        ("X2024.02.28,X2024.02.29,X2024.03.02", [0, 1, 3]),
        ("28/02/2024,29/02/2024,02/03/2024", [0, 1, 3]),
        ("01.02.2024,02.02.2024,03.02.2024", [0, 1, 2]),
        ("28 Feb 2024,29 Feb 2024,2 Mar 2024", [0, 1, 3]),
        ("08:00,8:30,1:15 PM", [8, 8.5, 13.25]),
        ("2024-01-01T23:00+01:00,2024-01-01T23:00Z,2024-01-02T01:30Z", [0, 1, 3.5]),
        ("Jan,February,Dec", [1, 2, 12]),
    ],
)
def test_headers_give_t(header, t):
    assert curves(f"name,{header}\na,71,72,73\nb,74,75,79\n") == (
        "rows",
        ["a", "b"],
        t,
        [[71, 72, 73], [74, 75, 79]],
    )


def test_dates_report_their_origin_and_unit():
    days = [date(2024, 2, 27) + timedelta(step) for step in range(4)]
    frame = pd.DataFrame({"when": days, "a": [1, 2, 3, 4]})
    for content in (csv(frame), workbook(frame), frame.to_parquet()):
        assert (read(content)["time"], curves(content)[2]) == (
            {"origin": "2024-02-27", "unit": "days"},
            [0, 1, 2, 3],
        )
    assert curves(csv(frame), origin="2024-02-26", unit="hours")[2] == [24, 48, 72, 96]


@pytest.mark.parametrize(
    "index", [pd.Index([0.5, 1, 4]), pd.RangeIndex(0, 3, name="t"), pd.RangeIndex(10, 40, 10)]
)
def test_the_index_in_a_parquet_file_gives_t(index):
    frame = pd.DataFrame({"a": [5, 3, 4], "b": [6, 1, 9]}, index)
    assert curves(frame.to_parquet()) == ("columns", ["a", "b"], index.tolist(), [[5, 3, 4], [6, 1, 9]])


def test_thousands_of_curves_stay_in_their_rows(rng):
    values = rng.normal(size=(2500, 3)).round(4)
    frame = pd.DataFrame(values, columns=[0, 1, 2]).rename_axis("id")
    assert curves("Größen\n" + frame.to_csv())[3] == values.tolist()


def test_durations_give_t():
    frame = pd.DataFrame({"s1": [5, 3, 4], "s2": [6, 1, 9], "s3": 0}, pd.to_timedelta([0, 1.5, 25], "h"))
    for content in (frame.to_csv(), frame.to_parquet()):
        assert curves(content)[:3] == ("columns", ["s1", "s2", "s3"], [0, 1.5, 25])


def test_a_shuffled_long_file_has_dimensions_and_scalars(rng):
    frame = pd.DataFrame(
        [
            (f"s{n}", "ab"[n % 2], 30 + n, week, n + week / 2, n * week)
            for n in (10, 2, 1)
            for week in range(4)
        ],
        columns=["Subject", "arm", "age", "week", "hip", "knee"],
    )
    document = read(frame.sample(frac=1, random_state=1).to_csv())
    assert (document["ids"], list(document["dimensions"])) == (["s1", "s2", "s10"], ["hip", "knee"])
    assert document["dimensions"]["knee"]["values"].tolist() == [[0, 1, 2, 3], [0, 2, 4, 6], [0, 10, 20, 30]]
    assert (document["columns"]["arm"], document["columns"]["age"].tolist()) == (
        ["b", "a", "a"],
        [31, 32, 40],
    )


def test_a_long_file_may_give_each_curve_its_own_points():
    (found,) = Dataset(read("id,t,y\nb,2,5\na,1,4\na,0,3\na,1,2\n")).curves(None, "")[1].values()
    assert [(t.tolist(), y.tolist()) for t, y in found.each()] == [([0, 1, 1], [3, 2, 4]), ([2], [5])]


def test_scalar_columns_stand_beside_the_curve():
    document = read("fat,sample,X850,X852,X854,X856,batch,PC1\n2.5,m1,1,2,3,4,01,7\nNA,m2,5,6,7,8,02,9\n")
    assert (document["ids"], document["dimensions"]["x"]["t"].tolist()) == (
        ["m1", "m2"],
        [850, 852, 854, 856],
    )
    assert json.loads(to_json(document["columns"])) == {
        "fat": [2.5, None],
        "batch": ["01", "02"],
        "PC1": [7, 9],
    }


@pytest.mark.parametrize(
    ("text", "layout", "ids"),
    [
        ("child,sex\nboy01,boy\ngirl01,girl\n", "table", ["boy01", "girl01"]),
        ("id,age,weight\n1,30,70.5\n2,31,80\n3,35,75\n", "table", ["1", "2", "3"]),
        ("sample,station,age\na,north,3\nb,north,4\nc,south,5\n", "table", ["a", "b", "c"]),
        ("weight\n70.5\n80\n", "table", ["1", "2"]),
        ("0,1,2\n5,3,4\n6,1,9\n", "rows", ["1", "2"]),
        ("id,1,2,3\n1,5,3,4\n2,6,1,9\n", "rows", ["1", "2"]),
        (",0,1,2\n0,5,3,4\n1,6,1,9\n", "rows", ["1", "2"]),
        (",0,1,2\nx,5,3,4\ny,6,1,9\n", "rows", ["x", "y"]),
        ("id,0,1,2\na,1,2,3\nb,4,5,7\nTotal,5,7,10\n", "rows", ["a", "b"]),
        ("id,0,1,2\na,1,2,3\nb,4,5,7\nTotal,1,1,1\n", "rows", ["a", "b", "Total"]),
        ("time,1,2,3\n0,5,3,4\n1,6,1,9\n", "columns", ["1", "2", "3"]),
        ("age,boy1,boy2,boy3\n1,5,3,4\n2,6,1,9\n", "columns", ["boy1", "boy2", "boy3"]),
        (",north,south\n0.5,5,3\n1.5,6,1\n2.5,4,2\n", "columns", ["north", "south"]),
        ("time,a,b\n(s),(cm),(cm)\n0,1,2\n1,3,4\n", "columns", ["a", "b"]),
        ("id,weight\na,inf\nb,2\nc,3\n", "table", ["a", "b", "c"]),
        ("t,a,note\n0,1,ok\n1,3,ok\n", "columns", ["a"]),
        ("b,a,Time (s)\n9,1,0\n3,4,1\n", "columns", ["b", "a"]),
        ("who,when,score\na,1,5.5\na,2,3.1\nb,1,4.2\nb,2,6.7\n", "long", ["a", "b"]),
        ("year,age,rate\n1901,0,5\n1901,1,3\n1902,0,4\n1902,1,6\n", "long", ["1901", "1902"]),
        ("child,X0.5,X1.5\na,37,36\nb,47,46\n", "rows", ["a", "b"]),
        ("child,x1,x2\na,37,36\nb,47,46\n", "table", ["a", "b"]),
        (",name,altitude\ns01,Vigo,58\ns02,Lugo,98\n", "table", ["s01", "s02"]),
        (",phoneme,split\n105,sh,train\n230,sh,train\n", "table", ["105", "230"]),
        ('"child"\t"sex"\n"1"\t"a"\t"boy"\n"2"\t"b"\t"girl"\n', "table", ["a", "b"]),
        ('"sex"\n"a"\t"boy"\n"b"\t"girl"\n"c"\t"boy"\n', "table", ["a", "b", "c"]),
        ("Heights, in cm\nid,1,2\na,71,72\nb,74,75\n", "rows", ["a", "b"]),
        ('Heights by visit\n"id" "t" "y"\n"a" 1 5\n"a" 2 6\n', "long", ["a"]),
        ('{"t": [0, 1], "values": [[1, null]], "ids": ["only"]}', "rows", ["only"]),
    ],
)
def test_the_layout_is_recognised(text, layout, ids):
    document = read(text)
    assert (document["layout"], document["ids"]) == (layout, ids)


def test_a_table_that_looks_like_curves_still_serves_as_a_table():
    for text, name in (
        ("date,weekday\n2005-02-23,3\n2005-02-24,4\n", "weekday"),
        ("id,q1,q2,q3\na,1,3,1\nb,1,4,1\n", "q2"),
    ):
        assert Dataset(read(text)).column(name, "")[1].tolist() == [3, 4]
    roster, kinds = Dataset(read("date,load,kind\n2005-02-23,3,work\n2005-02-24,4,work\n")).column("kind", "")
    assert (roster.ids, kinds) == (["2005-02-23", "2005-02-24"], ["work", "work"])


def test_row_numbers_never_become_the_ids_of_scalars():
    plain, numbered = (
        Dataset(read(text)).column("fat", "")
        for text in ("fat,water\n22.5,60\n40.1,46\n8.4,71\n", ",fat,water\n0,22.5,60\n1,40.1,46\n2,8.4,71\n")
    )
    assert (numbered[0].ids, numbered[0].generated) == (plain[0].ids, True)
    assert_array_equal(numbered[1], plain[1])


def test_an_unnamed_column_that_loses_to_a_name_can_be_chosen():
    text = ",name,altitude\n105,Vigo,58\n230,Lugo,98\n"
    assert "?id=" in read(text)["notes"][0]
    assert read(text, id="")["ids"] == ["105", "230"]


@pytest.mark.parametrize("ids", [range(12), [101, 105, *range(200, 210)]])
def test_numbers_on_both_margins_are_rows_only_if_the_curves_run_that_way(rng, ids):
    frame = pd.DataFrame(rng.normal(size=(12, 40)).cumsum(axis=1), ids)
    assert curves(frame.to_csv())[0] == "rows"
    assert "?layout=columns" in refusal(frame.T.to_csv())
    assert curves(frame.T.to_csv(), layout="columns")[1] == list(map(str, ids))


def test_unsorted_ages_are_t_only_if_curves_run_along_them(rng):
    age = rng.uniform(1, 18, 30)
    assert curves(csv(pd.DataFrame({"age": age, "ann": age**0.5, "bob": age**0.6})))[0] == "columns"
    assert "?layout=table" in refusal(csv(pd.DataFrame({"age": age, "weight": rng.normal(70, 9, 30)})))


@pytest.mark.parametrize(
    ("content", "words", "settled_by"),
    [
        ("day,1,2,3\n1,5,3,4\n2,6,1,9\n3,1,1,2\n", "?layout=", {"layout": "rows"}),
        ("a,76.2,80.4,83.9\nb,81.3,84.2,86.4\nc,76.8,79.8,82.6\n", "header", {"layout": "rows"}),
        ('id,1,2\na,"1,234","2,345"\n', "?decimal=", {"decimal": ","}),
        ("date,a\n01/02/2024,1\n01/03/2024,2\n", "?dates=", {"dates": "mdy"}),
        ("id,day,hour,y\na,1,0,5\na,2,1,3\nb,1,1,2\nb,2,0,4\n", "?t=", {"t": "day"}),
        ("id,t,joint,y\na,1,hip,5\na,1,knee,3\na,2,hip,2\na,2,knee,4\n", "'joint'", {"layout": "long"}),
        ("id,a1,a2,a3,a4,b1,b2,b3\nx,1,2,3,4,5,6,7\n", "?value=", {"value": "a"}),
        (
            "date,X144,X340,X523,X550\n2024-01-13,5,3,4,1\n2024-01-14,6,1,9,2\n",
            "?layout=",
            {"layout": "columns"},
        ),
        ("age,day_1,day_2,day_3\n31,5,3,4\n45,6,1,9\n28,1,1,2\n", "?layout=", {"layout": "rows"}),
        ("fat,850,852,854\n2.5,5,3,4\n7.1,6,1,9\n8.4,1,1,2\n", "?layout=", {"layout": "rows"}),
        (workbook(LONG, LONG), "?sheet=", {"sheet": "Sheet1"}),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_what_is_ambiguous_names_the_option_that_settles_it(content, words, settled_by):
    assert words in refusal(content)
    assert read(content, **settled_by)["dimensions"]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "header"),
        ("id,1,2\n", "header"),
        ("id,1,2,3\na,1,2,3\n\nb,4,<0.1,6\n", "Line 4, column '2': '<0.1'"),
        ("id,1,2,3\na,1,2,3\nb,4,inf,6\n", "'inf' is not a number"),
        ("id,1,2,3\na,1,2,3\nb,4,6\n", "Line 3 has 3 cells"),
        ("id,1,2,3\na,1,2,3\nb,4,5,6,7\nc,1,2,3\n", "Line 3 has 5 cells"),
        ("id;1;2;3\na;1,5;2,5;3,5\nb;4,5;5.5;6\n", "'5.5' is not a number"),
        ("id,1,2,3\na,1,2,3\na,4,5,6\n", "'a' is on more than one line"),
        ("id,1,2,3\na,1,2,3\n,4,5,6\n", "Line 3 has no id"),
        ("id,1,2,2\na,1,2,3\n", "2 columns"),
        ("id,1,2,3O,4\na,11,12,13,14\n", "'3O'"),
        ("id,t,y\na,1,2\na,,3\n", "Line 3 has no t"),
        ("id,1,2,3\na,1e200,1e200,1e200\n", "units"),
        ('id,1,2\n"a,1,2\nb,3,4\nc,5,6\n', "cell"),
        ("blood group\ntype A\ntype B\n", "quotation marks"),
        ('"t" "a"\n2024-01-01 10:00:00 3\n2024-01-02 11:00:00 4\n', "quotation marks"),
        (b"\x00\x01\x02binary", "not CSV"),
        (b"PK\x03\x04 not a workbook", "workbook"),
        (b"PAR1 cut short PAR1", "damaged"),
        (gzip.compress(b"id,1,2\na,1,2\n")[:-5], "damaged"),
        (gzip.compress(b" " * (1 << 25)), "limit"),
        ('{"t": [0, 1], "values": [[1]]}', "t has 2 points"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_what_is_wrong_is_refused_with_its_place(content, words):
    assert words in refusal(content)
