import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from stream_svm.connectors.errors import UserError
from stream_svm.connectors.spreadsheets import csv_cell

from tests.formats.reading import Learned, entries, read, request, row

OPTIONS = {"teacher": "worker_id", "label": "answer", "text": ("review",)}
HEADER = "worker_id,review,price,colour,answer\n"
BODY = '1,"good, really",1234.5,red,yes\n2,bad,20,blue,no\n3,fine,,red,yes\n'
EXPECTED = [
    ("1", True, row({"price": 1234.5, "colour": "red"}, "good, really")),
    ("2", False, row({"price": 20, "colour": "blue"}, "bad")),
    ("3", True, row({"colour": "red"}, "fine")),
]


def resave(change=lambda cells: cells, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(map(change, csv.reader(io.StringIO(HEADER + BODY))))
    return text.getvalue()


VARIANTS = {
    "clean": HEADER + BODY,
    "semicolons and decimal commas": resave(delimiter=";").replace("1234.5", "1.234,5"),
    "tabs": resave(delimiter="\t"),
    "all quoted, old Mac": resave(quoting=csv.QUOTE_ALL, lineterminator="\r"),
    "columns reversed": resave(lambda cells: cells[::-1]),
    "trailing separator": resave(lambda cells: [*cells, ""]),
    "a constant column": resave(lambda c: [*c, "note" if c[0] == "worker_id" else "checked"]),
    "row numbers": resave(lambda cells: [cells[0].removeprefix("worker_id"), *cells]),
    "titles": "\ufeffsep=,\nAnswers of May,,,,\n\n" + HEADER + BODY,
    "header in words": "Worker ID ,Review,PRICE,Colour,Answer\n" + BODY,
    "empty rows": HEADER + "\n,,,,\n" + BODY + "  \n",
    "no last line end": HEADER + BODY.rstrip(),
    "header repeated": HEADER + BODY.replace("\n2,", "\n" + HEADER + "2,"),
    "typed by hand": HEADER + '1.0, "good, really","1,234.5",Red. ,YES\n2,bad,2e1,blue,No\n'
    "3,fine,n/a,RED, yes\n",
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, variant):
    learned = read(tmp_path / "a.CSV", VARIANTS[variant], **OPTIONS)
    assert (sorted(learned.labels), learned.rejects) == (EXPECTED, [])


def test_the_description_says_what_each_column_became(tmp_path):
    text = read(tmp_path / "a.csv", VARIANTS["a constant column"], **OPTIONS).description
    found = [" ".join(line.split()) for line in text.splitlines()[1:]]
    assert found == [
        *("teacher worker_id", "label answer (yes: yes; no: no)", "text review"),
        *("numbers price", "categories colour", "left out note"),
    ]


def test_columns_are_typed_by_their_cells(tmp_path):
    rows = [
        f"{i % 2},{i / 2},{i},0{i},2024-01-{i + 1:02},it is a fine day {i},{i % 2}\n"
        for i in range(9)
    ]
    learned = read(tmp_path / "a.csv", "label,size,shop_id,zone,day,note,gold\n" + "".join(rows))
    kinds = {"size": "number", "shop_id": "category", "zone": "category", "day": "date"}
    assert learned.schema.kinds == kinds | {"note": "text"}


def test_bad_rows_are_rejected_with_their_lines(tmp_path):
    bad = b"4,caf\xe9,1,red,no\n5,a,b,1,red,no\n6,x,cheap,red,no\n7,x,inf,red,no\n8,x,1,red,\n9\n"
    learned = read(
        tmp_path / "a.csv", HEADER.encode() + bad + BODY.encode() * 40, feature=("*",), **OPTIONS
    )
    reasons = ["invalid_utf8", "bad_row", "bad_number", "not_finite", "no_label", "bad_row"]
    assert learned.reasons == list(enumerate(reasons, 2))
    assert len(learned.labels) == 120


def test_a_stray_quote_swallows_no_rows(tmp_path):
    table = (
        'label\ttext\n1\tfine\n1\t"so it begins\n0\tdull\n0\ta "big" bore\n1\t"never ends\n0\tx\n'
    )
    learned = read(tmp_path / "a.tsv", table, order="file")
    assert (learned.positions, learned.rejects) == ([2, 3, 4, 5, 6, 7], [])


def test_cells_of_many_lines_may_cross_chunks(tmp_path):
    cell = "a word\n" * 50_000
    learned = read(tmp_path / "a.csv", "label,text\n" + f'1,"{cell}"\n0,b\n' * 2, order="file")
    assert learned.positions == [2, 50_003, 50_004, 100_005]
    assert learned.labels[2][2] == row(text=cell)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(texts=st.lists(st.text('ab ,;"\n\r\té', max_size=8), min_size=1, max_size=5))
def test_any_text_survives_being_a_cell(tmp_path_factory, texts):
    table = io.StringIO()
    csv.writer(table).writerows([("text", "label"), *((text, 1) for text in texts)])
    learned = read(tmp_path_factory.mktemp("t") / "a.csv", table.getvalue(), order="file")
    assert [found for _, _, found in learned.labels] == [row(text=text) for text in texts]


THREE = "label,text\n" + "good,a\nbad,b\nmeh,c\n" * 3


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ("label,text\n1,a\nyes,b\nno,c\n", {}, r"3 label values: 1 \(1\).*--positive.*--classes"),
        ("label\n" + "\n".join(map(str, range(129))), {}, "at most 128 classes"),
        ("worker,rater,label\na,b,1\nc,d,0\n", {}, "the teacher: worker, rater.*--teacher"),
        ("a,b\nc,d\n", {"columns": ("x", "y", "z")}, "--columns names 3"),
        (THREE, {"positive": ("god",)}, "None is --positive god"),
        (THREE, {"label": "answer"}, "no column 'answer'. Its columns are: label, text"),
        (THREE, {"ignore": ("truth",)}, "no column 'truth'.*--ignore"),
        ("label,x,X\n1,1,2\n0,3,4\n", {}, "two columns named 'x'"),
        (THREE.encode("utf-16"), {}, "CSV UTF-8"),
        ("label,größe\n1,2\n".encode("cp1252"), {}, "header .*CSV UTF-8"),
        pytest.param(f"label,{'k' * 1001}\n1,2\n0,3\n", {}, "over 1,000", id="long name"),
        pytest.param("label" + ",x" * 50_000 + "\n1" * 50_000, {}, "far shorter", id="short rows"),
    ],
)
def test_an_ambiguous_table_is_refused_with_the_reason(tmp_path, table, options, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path / "a.csv", table, **options)


@pytest.mark.parametrize(
    ("options", "meanings"),
    [
        ({"positive": ("good",), "negative": ("bad",)}, [True, False]),
        ({"positive": ("good",)}, [True, False, False]),
        ({"positive": ("Good,meh",)}, [True, False, True]),
        ({"negative": ("bad",)}, [True, False, True]),
    ],
)
def test_options_say_what_labels_mean_and_a_stray_one_is_rejected(tmp_path, options, meanings):
    learned = read(tmp_path / "a.csv", THREE + "9,total\n", order="file", **options)
    assert [y for _, y, _ in learned.labels] == meanings * 3
    assert learned.reasons[-1] == (11, "unknown_label")


@pytest.mark.parametrize(
    "table",
    [
        '"HITId","WorkerId","WorkTimeInSeconds","Input.t","Answer.ok","Approve","Reject"\n'
        '"h1","A1","31","a fine film to see again","yes"\n'
        '"h2","A2","7","dull from end to end","no"\n',
        "INPUT:t\tOUTPUT:ok\tGOLDEN:ok\tASSIGNMENT:task_id\tASSIGNMENT:worker_id\n"
        "a fine film to see again\ttrue\ttrue\th1\tA1\n\t\t\t\t\n"
        "dull from end to end\tfalse\t\th2\tA2\n",
    ],
    ids=["Mechanical Turk", "Toloka"],
)
def test_platforms_need_no_options(tmp_path, table):
    learned = read(tmp_path / "a.csv", table, order="file")
    assert learned.labels == [
        ("A1", True, row(text="a fine film to see again")),
        ("A2", False, row(text="dull from end to end")),
    ]
    assert learned.items == ["h1", "h2"]


def test_several_answer_columns_need_a_choice(tmp_path):
    with pytest.raises(UserError, match=r"Answer\.a, Answer\.b\. Name one with --label"):
        read(tmp_path / "a.csv", "WorkerId,Input.t,Answer.a,Answer.b\nA,x,1,0\n")


def test_json_gives_the_features_that_the_table_gave(tmp_path):
    schema = read(tmp_path / "a.csv", VARIANTS["header in words"], **OPTIONS).schema
    native = b'{"text": "bad", "features": {"price": 20, "colour": "blue"}, "gold": 1}'
    own = b'{"Review": "bad", "Price": "20", "Colour": "Blue", "other": 1}'
    assert entries(request(schema, b"[%s, %s]" % (native, own)).rows) == [EXPECTED[1][2]] * 2


def test_a_column_keeps_its_kind_in_later_files(tmp_path):
    (tmp_path / "a.csv").write_text("label,size\n1,S\n0,8\n")
    (tmp_path / "b.csv").write_text("label;size\n1;10\n0;12\n")
    learned = Learned().run(tmp_path / "a.csv", order="file").run(tmp_path / "b.csv")
    assert learned.labels[2][2] == row({"size": "10"})


@pytest.mark.parametrize(
    ("text", "cell"),
    [
        ("=1+1", "'=1+1"),
        (" @SUM(A1)", "' @SUM(A1)"),
        ("-2+3", "'-2+3"),
        ("-2.5", "-2.5"),
        ("a\x1b[2J\nb", "a\\x1b[2J\nb"),
    ],
)
def test_cells_stay_text(text, cell):
    assert csv_cell(text) == cell


@pytest.mark.parametrize("separator", ["\t", ","])
@pytest.mark.parametrize("columns", [(0, 1, 2), (2, 0, 1), (1, 2, 0)])
@pytest.mark.parametrize("closes_at", [11, 47])
def test_two_stray_quotes_swallow_no_rows(tmp_path, separator, columns, closes_at):
    rows = [
        ["teacher", "text", "label"],
        *([f"w{i % 5}", f"a film {i}", str(i % 2)] for i in range(60)),
    ]
    rows[10][1], rows[closes_at][1] = '"so it begins', 'a screen of 12"'
    table = "".join(separator.join(cells[c] for c in columns) + "\n" for cells in rows)
    learned = read(tmp_path / "a.csv", table, order="file")
    assert learned.labels == [(name, y == "1", row(text=text)) for name, text, y in rows[1:]]


def test_prose_with_a_comma_on_each_line_stays_one_cell(tmp_path):
    text = "Good, really\nbut, well, long\nso, no"
    learned = read(
        tmp_path / "a.csv", f'teacher,text,label\nw1,"{text}",1\nw2,dull,0\n', order="file"
    )
    assert learned.labels == [("w1", True, row(text=text)), ("w2", False, row(text="dull"))]
