"""Text tables as people save them: the clean table's answer, or an error that says why not."""

import gzip
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import jeffreys as jf
from jeffreys.tables import TableWarning, clean, delimited, table, text

VALUES = [[1.5, -20.25, 0.5], [2.5, 30.0, 0.25], [4.0, 1200.5, 1.0]]
COMMAS = "1.5,-20.25,0.5\n2.5,30,0.25\n4,1200.5,1\n"
SPACES = COMMAS.replace(",", " ")
TABS = COMMAS.replace(",", "\t")
GERMAN = COMMAS.replace(",", ";").replace(".", ",")

NAMED = {
    "clean": "e,y,dy\n" + COMMAS,
    "mark and Windows line ends": "\ufeff" + ("e,y,dy\n" + COMMAS).replace("\n", "\r\n"),
    "old Mac line ends": ("e,y,dy\n" + COMMAS).replace("\n", "\r"),
    "case and padding": " E , Y,DY \n" + COMMAS.replace(",", " , "),
    "semicolons and decimal commas": "e;y;dy\n" + GERMAN,
    "tabs and decimal commas": "e\ty\tdy\n" + GERMAN.replace(";", "\t"),
    "spaces and decimal commas": "e y dy\n" + GERMAN.replace(";", " "),
    "quoted decimal commas": 'e,y,dy\n"1,5","-20,25","0,5"\n"2,5",30,"0,25"\n4,"1200,5",1\n',
    "grouped thousands": "e;y;dy\n" + GERMAN.replace("1200", "1.200"),
    "spaced thousands": "e;y;dy\n" + GERMAN.replace("1200", "1\u202f200"),
    "quoted thousands": "e,y,dy\n" + COMMAS.replace("1200.5", '"1,200.5"'),
    "title": "Run 7, 3 May 2021\n\ne,y,dy\n" + COMMAS,
    "spreadsheet title": "Report,,\n,,\ne,y,dy\n" + COMMAS + ",,\n,,\n",
    "settings above": "Voltage,20\nGain,3\nSteps,3\nBias,0.1\n\ne,y,dy\n" + COMMAS,
    "title as wide as the table": "My second run\ne y dy\n" + SPACES,
    "title in Chinese": "测量 résumé\ne y dy\n" + SPACES,
    "comments": "# note\ne,y,dy\n# first\n"
    + COMMAS.replace("0.25\n", "0.25 # odd, yes\n\n#1,2,3\n"),
    "comment as wide as the table": "e y dy\n# taken on Monday\n" + SPACES,
    "prose as wide as the table": "# e y dy\n# data from Smith\n" + SPACES,
    "title over a commented header": "Cooling curve one\n# e y dy\n" + SPACES,
    "units in words": "e,y,dy\nseconds,b/sr,b/sr\n" + COMMAS,
    "header in a comment": "# Made by hand\n#e y dy\n" + SPACES,
    "comment under a commented header": "# e y dy\n# all of them taken on one day\n" + SPACES,
    "commented header with commas": "# e, y, dy\n" + SPACES,
    "commented header with spaces": "# e y dy\n" + COMMAS,
    "labelled header": "# Columns: e y dy\n" + SPACES,
    "numbered header": "# 1:e 2:y 3:dy\n" + SPACES,
    "MATLAB comment": "% e y dy\n" + SPACES,
    "bracketed names": "# [e] [y] [dy]\n" + SPACES,
    "units in the names": "e (MeV) y (mb) dy (mb)\n" + SPACES,
    "units row": "e,y,dy\nMeV,mb,mb\n" + COMMAS,
    "units row in a comment": "# e y dy\n# [MeV] [mb] [mb]\n" + SPACES,
    "commented units under names": "e y dy\n# MeV mb mb\n" + SPACES,
    "groups above the names": "Beam,Result,\ne,y,dy\n" + COMMAS,
    "ruler": "e   y   dy\n--- --- ---\n" + SPACES,
    "Markdown": "| e | y | dy |\n|---|---|---|\n|1.5|-20.25|0.5|\n|2.5|30|0.25|\n|4|1200.5|1|\n",
    "tabs that align": "e\t\ty\tdy\n1.5\t-20.25\t\t0.5\n2.5\t\t30\t0.25\n4\t1200.5\t1\n",
    "doubled tabs": "# e\t\t\ty\t\tdy\n1.5\t-20.25\t\t0.5\n2.5\t30\t\t0.25\n4\t1200.5\t\t1\n",
    "tabs and spaces": "e y dy\n1.5 -20.25\t0.5\n2.5 30\t0.25\n4 1200.5\t1\n",
    "comma and tab": "e,\ty,\tdy\n" + COMMAS.replace(",", ",\t"),
    "closing separators": "e,y,dy\n" + COMMAS.replace("\n", ",\n"),
    "closing separator on the header": "e,y,dy,\n" + COMMAS,
    "Excel's hint": "sep=;\ne;y;dy\n" + GERMAN,
    "code fence": "```csv\ne,y,dy\n" + COMMAS + "```\n",
    "spellings": "e y dy\n1.5D0 −2.025d+01 .5\n+2.5 3E1 25e−2\n４ 1200.5 1.\n",
    "row labels from R": '"e" "y" "dy"\n"a" 1.5 -20.25 0.5\n"b" 2.5 30 0.25\n"c" 4 1200.5 1\n',
    "remarks": "e,y,dy,remark\n" + COMMAS.replace("0.25\n", '0.25,"two\nlines, é"\n'),
    "references": "e y dy ref\n1.5 -20.25 0.5 Li 2014\n2.5 30 0.25 Ng et al. 2005\n4 1200.5 1 Wu\n",
    "names with spaces": "id   e  y  dy\nNGC 12  1.5  -20.25  0.5\nM31  2.5  30  0.25\n"
    "Cyg X 1  4  1200.5  1\n",
}


@pytest.mark.parametrize("content", NAMED.values(), ids=NAMED)
def test_untidy_tables_read_as_the_clean_one(saved, content):
    assert_array_equal(jf.read_table(saved(content)).matrix(["e", "y", "dy"]).values, VALUES)


@pytest.mark.parametrize("body", [COMMAS, SPACES, TABS, GERMAN, GERMAN.replace(";", " ")])
@pytest.mark.parametrize("title", ["", "Results\n", "# taken on 3 May 2021\n"])
def test_no_header_keeps_the_first_row(saved, title, body):
    assert_array_equal(jf.read_table(saved(title + body)).matrix().values, VALUES)


@pytest.mark.parametrize("cell", ["", "NaN", "n/a", "#DIV/0!", "#N/A", "inf", "1_0", "10²", "~3"])
@pytest.mark.parametrize("header", ["", "e,y,dy\n"])
@pytest.mark.parametrize("row", [0, 2])
def test_a_bad_cell_names_its_line(saved, cell, header, row):
    lines = COMMAS.splitlines()
    lines[row] = cell + lines[row][lines[row].index(",") :]
    read = jf.read_table(saved(header + "\n".join(lines)))
    assert_array_equal(read.numbers(1), np.array(VALUES)[:, 1])
    with pytest.raises(jf.DataError, match=rf"run.csv, line {row + 1 + bool(header)}:.*skip_miss"):
        read.numbers(0)


@pytest.mark.parametrize(
    ("content", "line"),
    [
        ("e y dy\n1 2\n" + SPACES, 2),
        ("1 2\n" + SPACES, 1),
        ("e,y,dy\n" + COMMAS + "5,6\n", 5),
        ("e,y,dy\n" + COMMAS + "5,6,5,1\n", 5),
        ("e,y,dy\nfailed,failed,3\n" + COMMAS, 2),
        ("e,y,dy\nfailed,failed,failed\n" + COMMAS, 2),
        ("e,y,dy\n-,-,-\n-,-,-\n" + COMMAS, 3),
        ("e,y,dy\n" + COMMAS + "e,y,dy\n" + COMMAS, 5),
        ("e y dy\n" + SPACES + "Mean 2.7 403 0.6\n", 5),
        ("e\ty\tdy\n" + TABS + "5\t\t1\n", 5),
        ("1\t\t3\n1\t2\t\n1\t\t3\n", 1),
    ],
)
def test_a_broken_row_is_neither_dropped_nor_shifted(saved, content, line):
    with pytest.raises(jf.DataError, match=f"line {line}:"):
        jf.read_table(saved(content)).numbers(1)


@pytest.mark.parametrize(
    ("content", "advice", "options", "expected"),
    [
        ("a;b\n1;1,234\n2;5,678\n", "decimal=", {"decimal": ","}, [1.234, 5.678]),
        ("a;b\n1;1,234\n2;5,678\n", "decimal=", {"decimal": "."}, [1234, 5678]),
        ("a;b\n1,5;1.234\n2,5;998\n", "decimal=", {"decimal": ","}, [1234, 998]),
        ('a,b\n1.5,"1,234"\n2.5,998\n', "decimal=", {"decimal": "."}, [1234, 998]),
        ("b\n1,5\n2,25\n", "decimal=','", {"decimal": ","}, [1.5, 2.25]),
        ("x,0.1,0.2\n1,2,3\n4,5,6\n", "header=True", {"header": True}, [3, 6]),
        ("x,0.1,0.2\n1,2,3\n4,5,6\n", "header=False", {"header": False}, [0.2, 3, 6]),
        ("0,1,2\n.5,.6,.7\n.1,.2,.3\n", "header=True", {"header": True}, [0.7, 0.3]),
        ("Run,seven\n1,2,3\n4,5,6\n", "skip_rows=1", {"skip_rows": 1}, [3, 6]),
    ],
)
def test_an_ambiguous_file_names_the_option_that_settles_it(
    saved, content, advice, options, expected
):
    with pytest.raises(jf.DataError, match=advice):
        jf.read_table(saved(content)).numbers(-1)
    assert_array_equal(jf.read_table(saved(content), **options).numbers(-1), expected)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no rows"),
        ("# only a comment\n", "no rows"),
        ("e,y,dy\n", "no rows"),
        ("x,y\n1,5,2,5\n2,5,3,5\n", "semicolons"),
        ('x,y,note\n1,2,"\n2,3,"\n3,4,ok\n', "line 2.*quotation"),
        ("x;y\n1;1.5\n2;2,5\n", "line 3.*decimal mark"),
        ("# e MeV y dy flag\n1 2 3 4\n5 6 7 8\n", "line 1 does not give one name"),
    ],
)
def test_refusals_name_the_cause(saved, content, cause):
    with pytest.raises(jf.DataError, match=cause):
        jf.read_table(saved(content)).numbers("y")


def test_one_column_shows_what_the_commas_of_another_are(saved):
    assert jf.read_table(saved("a;b\n0,5;1,234\n")).numbers("b") == [1.234]


@pytest.mark.parametrize(
    ("content", "note"),
    [("a;b\n1;1.234\n2;998\n", "decimal=','"), ("x y s\n1 1 200 3\n2 1 300 3\n", "positions")],
)
def test_doubts_are_reported(saved, content, note):
    with pytest.warns(TableWarning, match=note):
        jf.read_table(saved(content))


def test_a_name_too_many_is_reported(saved):
    with pytest.warns(TableWarning, match="5 names for 4 columns"):
        read = jf.read_table(saved("#id z m dm unused\n0 1 2 3\n1 4 5 6\n"))
    assert_array_equal(read["m"], [2, 5])


def test_empty_rows_among_the_data_are_reported_or_kept(saved):
    path = saved("a,b\n1,2\n,\n3,4\n")
    with pytest.warns(TableWarning, match="line 3"):
        assert len(jf.read_table(path)) == 2
    kept = jf.read_table(path, keep_empty_rows=True).matrix(allow_missing=True)
    assert_array_equal(kept.values, [[1, 2], [np.nan, np.nan], [3, 4]])


def test_names(saved):
    read = jf.read_table(saved("T,t,Énergie [keV],产额,H(z),n,n,error (stat)\n1,2,3,4,5,6,7,8\n"))
    keys = ["T", "t", "e\u0301nergie", "Énergie [keV]", "产额", "h(z)", 6, "error (stat)"]
    assert [read[key][0] for key in keys] == [1, 2, 3, 3, 4, 5, 7, 8]
    assert {name: unit for name, unit in read.units.items() if unit} == {"Énergie": "keV"}
    for key, advice in [("n", r"\[5, 6\]"), ("Energie", "Did you mean"), (8, "0 to 7")]:
        with pytest.raises(jf.DataError, match=advice):
            read[key]


@pytest.mark.parametrize(
    ("content", "names", "labels"),
    [
        (",a[0 5],a[0 5]\nmin,1,2\nmax,3,4\n", ("a[0 5]", "a[0 5]"), ("min", "max")),
        (",a,b\n0,1,2\n1,3,4\n", ("a", "b"), ("0", "1")),
        (",0,1\n0,1,2\n1,3,4\n", ("0", "1"), ("0", "1")),
        ("a,b\n1,2\n3,4\n", ("a", "b"), None),
    ],
)
def test_matrices_with_row_labels(saved, content, names, labels):
    matrix = jf.read_table(saved(content)).matrix()
    assert (matrix.values.tolist(), matrix.names, matrix.labels) == (
        [[1, 2], [3, 4]],
        names,
        labels,
    )


def test_gaps_may_be_allowed_but_never_junk(saved):
    read = jf.read_table(saved("a,b\n1,2\n,oops\nNaN,4\n"))
    assert_array_equal(read.numbers("a", allow_missing=True), [1, np.nan, np.nan])
    with pytest.raises(jf.DataError, match=r"line 3.*'oops'"):
        read.matrix(allow_missing=True)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings_must_be_named(saved, encoding):
    path = saved("é,y\n1,2\n", encoding=encoding)
    with pytest.raises(jf.DataError, match="encoding="):
        jf.read_table(path)
    assert jf.read_table(path, encoding=encoding).names == ("é", "y")


@pytest.mark.parametrize(
    "options",
    [{"decimal": ";"}, {"format": "cvs"}, {"skiprows": 1}, {"header": 0}, {"encoding": "x"}],
)
def test_bad_options(saved, options):
    with pytest.raises(jf.OptionError):
        jf.read_table(saved(COMMAS), **options)


def test_files_that_cannot_be_opened(tmp_path, saved):
    for path in (tmp_path / "absent.csv", tmp_path, saved("1,2", "a.gz"), saved("1,2", "a.xlsx")):
        with pytest.raises(jf.DataError, match=path.name):
            jf.read_table(path)


def test_limits_on_size(saved, monkeypatch):
    monkeypatch.setattr(table, "MAX_CELLS", 8)
    with pytest.raises(jf.DataError, match="limit is 8 cells"):
        jf.read_table(saved(COMMAS))
    monkeypatch.setattr(text, "MAX_BYTES", 8)
    with pytest.raises(jf.DataError, match="larger than the limit"):
        jf.read_table(saved(COMMAS))


@pytest.mark.parametrize(
    "late", ["", "\n", "# 7,8,9\n", "7,,9\n", "7,8\n", "7,8,9,1\n", "7,8D0,9\n"]
)
@pytest.mark.parametrize("name", ["long.csv", "long.csv.gz"])
@pytest.mark.parametrize("huge_cells", [1, clean.HUGE_CELLS])
def test_a_long_file_keeps_its_line_numbers(tmp_path, monkeypatch, late, name, huge_cells):
    monkeypatch.setattr(clean, "HUGE_CELLS", huge_cells)
    rows = 2 * delimited.SAMPLE_ROWS
    content = ("title\na,b,c\n" + "1,2,3\n" * rows + late + "4,5,6\n").encode()
    (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith("gz") else content)
    read = jf.read_table(tmp_path / name)
    assert len(read) == rows + 1 + late.startswith("7")
    assert read.lines[-1] == content.count(b"\n")
    assert read.column("b").values[-1] == 5
    assert np.isnan(read.column("b").values).sum() == (late in ("7,,9\n", "7,8\n", "7,8,9,1\n"))


@pytest.mark.parametrize("huge_cells", [1, clean.HUGE_CELLS])
def test_a_long_file_gives_the_nearest_doubles(saved, monkeypatch, huge_cells):
    monkeypatch.setattr(clean, "HUGE_CELLS", huge_cells)
    cells = [f"{value:.40f}" for value in np.geomspace(1e-25, 1e5, 2 * delimited.SAMPLE_ROWS)]
    read = jf.read_table(saved("a,b\n" + "".join(f"1,{cell}\n" for cell in cells)))
    assert read["b"].tolist() == list(map(float, cells))


@pytest.mark.parametrize("row", ["1 2 3\n", " 1  2 3\n", "1 2 3 \n", "1\t2 3\n"])
def test_a_huge_file_may_change_its_spacing(saved, monkeypatch, row):
    monkeypatch.setattr(clean, "HUGE_CELLS", 1)
    read = jf.read_table(saved("a b c\n" + "1 2 3\n" * delimited.SAMPLE_ROWS + 5 * row))
    assert read.matrix().values.tolist() == [[1, 2, 3]] * (delimited.SAMPLE_ROWS + 5)


def test_plain_text_needs_neither_astropy_nor_pandas(saved):
    code = (
        "import sys, jeffreys; jeffreys.read_data(sys.argv[1]);"
        "sys.exit(bool({'astropy', 'pandas'} & set(sys.modules)))"
    )
    subprocess.run([sys.executable, "-c", code, saved("e,y0,dy\n" + COMMAS)], check=True)
