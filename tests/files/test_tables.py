"""CSV as people have it: each form gives the right numbers, or an error that names the cause."""

import random
import re
import warnings

import numpy as np
import pytest

from robustsep.data.errors import InputError
from robustsep.files.data.formats import delimited
from robustsep.files.data.loading import load
from robustsep.files.data.request import DataWarning

pytestmark = pytest.mark.filterwarnings("ignore::robustsep.files.data.request.DataWarning")

PLAIN = "size,mass,kind\n1.5,3750,cat\n2.25,3800,dog\n-0.5,1250,cat\n4,4100,dog\n"
X = [[1.5, 3750], [2.25, 3800], [-0.5, 1250], [4, 4100]]
Y = ["cat", "dog", "cat", "dog"]
SEMICOLONS = PLAIN.replace(",", ";")
FORMS = {
    "plain": PLAIN,
    "windows": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "old mac": PLAIN.replace("\n", "\r"),
    "no last line end": PLAIN.rstrip(),
    "blank lines": "\n" + PLAIN.replace("cat\n", "cat\n  \n") + ",,\n\n",
    "semicolons": SEMICOLONS,
    "tabs": PLAIN.replace(",", "\t"),
    "bars": PLAIN.replace(",", "|"),
    "aligned": PLAIN.replace(",", "   ").replace("\n", " \n "),
    "spaces": PLAIN.replace(",", " , "),
    "quotes": "".join('"' + line.replace(",", '", "') + '"\n' for line in PLAIN.splitlines()),
    "trailing separator": PLAIN.replace("\n", ",\n"),
    "declared separator": "sep=;\n" + SEMICOLONS,
    "decimal comma": SEMICOLONS.replace(".", ","),
    "grouped by spaces": SEMICOLONS.replace(".", ",").replace("3750", "3\u202f750"),
    "grouped by commas": PLAIN.replace("3750", '"3,750"'),
    "minus sign": PLAIN.replace("-", "\N{MINUS SIGN}"),
    "comments": "# it's \"mine\n#\n" + PLAIN.replace("dog\n-", "dog\n# more\n-"),
    "header in a comment": "# " + PLAIN,
    "title": "Pets of 2020,,\n,,\nExported by,me,\n" + PLAIN,
    "notes": PLAIN + "\nNotes,,\nRex was wet, and cross\n",
    "padded note": PLAIN + "Weighed before feeding,,\n",
    "remarks": "".join(f"{line},{text}\n" for line, text in zip(PLAIN.splitlines(), ["Comment", "", "wet", "", ""])),
    "dates": "".join(f"{f'0{k}.01.2020' if k else 'day'},{line}\n" for k, line in enumerate(PLAIN.splitlines())),
    "samples": "".join(f"{k or 'Sample no.'},{line}\n" for k, line in enumerate(PLAIN.splitlines())),
    "index": "".join(f"{k - 1 if k else ''},{line}\n" for k, line in enumerate(PLAIN.splitlines())),
    "numbered": "".join(f"{k or '#'},{line}\n" for k, line in enumerate(PLAIN.splitlines())),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_data(write, form):
    data = load(write(FORMS[form]))
    assert (data.X.tolist(), data.y.tolist(), data.feature_names) == (X, Y, ("size", "mass"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("a,b,c\n", "no rows"),
        (PLAIN.replace("2.25", "about 2"), "'size' should hold numbers, but has 'about 2' in line 3"),
        (PLAIN.replace("3800", "2020_01"), "'2020_01' in line 3"),
        (PLAIN.replace("2.25", "inf"), "'size' has inf in line 3"),
        (PLAIN.replace("2.25", "#DIV/0!"), "missing: 'size' in line 3.*--missing drop.*--missing mean"),
        (PLAIN.replace("3800,", ""), "Line 3 has 2 cells"),
        (PLAIN.replace("3800,", "3,800,"), "Line 3 has 4 cells"),
        (PLAIN.replace("3800,", '3800,"'), "Line 3 has a quotation mark"),
        (PLAIN.replace("size,", ""), "header has 2 cells"),
        (PLAIN.replace("kind\n", "kind\nsmall,light,cat\n"), "'small' in line 2.*--drop-rows 2"),
        (PLAIN.replace("2.25", "-").replace("1.5", "n.d."), "--missing-values n.d.,-"),
        (PLAIN + "Rex\n", "Line 6 has 1 cell"),
        (PLAIN.replace("dog\n-", "dog\n\nThe second batch\n-"), "Line 5 has 1 cell"),
        ("a,b,y\n" + "".join(f"{k}.3({k}),{k},{k % 2}\n" for k in range(9)), "'a' should hold numbers"),
        ("a,b,y\n" + "".join(f"{k} ± 1 g,{k},{k % 2}\n" for k in range(9)), "'a' should hold numbers"),
        ("x,y\n1,AA\n2,Aa\n3,bb\n", "both 'AA' .line 2. and 'Aa' .line 3."),
        ("x,y\n1,AaBb\n2,aabb\n3,other\n", "both 'AaBb'"),
        ("x,y\n1,AA\n2,Aa\n3,aa\n4,unknown\n", "both 'AA'"),
        (PLAIN + "7.25,12900,Total\n", "line, 6 .'Total'., holds totals"),
        (PLAIN + "7.25,12900,Итого\n", "holds totals"),
        ("a;y\n1,234;0\n2,500;1\n", "decimal mark is in doubt"),
        ("a;b;y\n1,5;1.234;0\n2,5;2.500;1\n", "decimal mark is in doubt"),
        ("a;y\n1,5;0\n2,5;1\nnone;1\n", "has 'none' in line 4. Correct it"),
        (PLAIN.replace("3800", '"38"00'), "Line 3 has a quotation mark"),
        ("a,y\n1 mm,0\n2 mm,1\n3.5 mm,0\n", "'a' should hold numbers"),
        ("a,y\n1,0\n2,1\n3,oops\n", "'y' should hold numbers"),
        ("1,oops,3,0\n4,5,6,1\n7,8,9,0\n", "could be the header or data"),
        ("a\n1\n2\n", "No column is left as a feature"),
        ('{"a": 1}', "JSON"),
        (PLAIN.replace("dog", "dög").encode("cp1252"), "Line 3 is not utf-8.*--encoding"),
    ],
)
def test_refusals_name_the_cause(write, text, message):
    with pytest.raises(InputError, match=message):
        load(write(text))


def test_options_settle_what_is_in_doubt(write):
    doubtful = write("a;y\n1,234;0\n2,500;1\n")
    assert load(doubtful, decimal=",").X.tolist() == [[1.234], [2.5]]
    assert load(doubtful, decimal=".").X.tolist() == [[1234], [2500]]
    assert load(write("a;y\n1.234;0\n2,5;1\n"), decimal=",").X.tolist() == [[1234], [2.5]]
    assert load(write(PLAIN.encode("utf-16")), encoding="utf-16").X.tolist() == X
    assert load(write(PLAIN + "7.25,12900,Total\n"), drop_rows=6).X.tolist() == X
    assert load(write("400,410,1\n1,2,0\n3,4,1\n"), header=True).feature_names == ("400", "410")
    assert load(write("a,b,,\n1,2,3,0\n4,5,6,1\n7,8,9,0\n"), header=True).n == 3
    assert load(write("a,y\n1,NA\n2,EU\n"), missing_values=[]).y.tolist() == ["NA", "EU"]
    assert load(write("a,y\n1,0\n-999.0,1\n3,1\n"), missing_values=-999, missing="mean").X[1, 0] == 2


@pytest.mark.parametrize(
    ("text", "n"),
    [
        ("1,2,0\n3,4,1\n", 2),
        ("0,1\n1,1\n2,0\n", 3),
        ("M,0.4,15\nF,0.5,7\nM,0.3,9\n", 3),
        ("1,?,a\n2,3,b\n4,5,b\n", 3),
        ("red,big,yes\nred,small,no\nblue,big,yes\n", 3),
        ("colour,size,ok\nred,small,no\nblue,big,yes\n", 2),
        ("0,1,2\n" + "0.5,1.5,1\n0.1,0.2,0\n" * 3, 6),
        ("0,1,target\n0.5,1.5,1\n0.1,0.2,0\n", 2),
    ],
)
def test_the_first_row_is_a_header_only_when_it_is_one(write, text, n):
    assert load(write(text), missing="mean").n == n


def test_columns_by_name_number_range_and_pattern(write):
    path = write("Body Mass,f_1,f_2,w,Kind\n1,2,3,4,a\n5,6,7,0.5,b\n")
    assert load(path, label=" body_mass").y.tolist() == load(path, label="1").y.tolist() == [1, 5]
    assert load(path, features="f_*").feature_names == load(path, features="2-3").feature_names == ("f_1", "f_2")
    assert load(path, features="f_2,1").X.tolist() == [[3, 1], [7, 5]]
    data = load(path, drop=["f_1", 3], weight="w")
    assert (data.feature_names, data.sample_weight.tolist()) == (("Body Mass",), [4, 0.5])
    assert "Took the last column, 'Kind'" in data.schema.notes[0]
    assert load(path, label=False, drop="kind").y is None
    for options, message in [
        ({"label": "kinds"}, "Did you mean 'Kind'"),
        ({"label": 0}, "numbered from 1 to 5"),
        ({"label": "w", "features": ["w"]}, "both the label and a feature"),
        ({"missing": "skip"}, "Known: error, drop"),
        ({"zero_based": True}, "does not apply"),
    ]:
        with pytest.raises(InputError, match=message):
            load(path, **options)


def test_text_is_coded_and_identifiers_are_not(write):
    rows = [f"{100 + k},p{k},2020-01-0{k % 2 + 1},,x,{'ba'[k % 2]},{k * k},{k % 2}\n" for k in range(8)]
    path = write("user_id,name,day,void,site,group,value,y\n" + "".join(rows))
    with pytest.warns(DataWarning, match="Left out 'user_id'.*'name'.*'day'.*'void'.*'site'.*coded 'group'") as seen:
        data = load(path)
    assert len(seen) == 1
    assert data.feature_names == ("group=a", "group=b", "value")
    assert data.X[:3].tolist() == [[0, 1, 0], [1, 0, 1], [0, 1, 4]]
    assert load(path, features=["user_id", "day"], categorical="day").p == 3
    with pytest.raises(InputError, match="'name' is no feature"):
        load(path, features="name")


def test_plain_numbers_give_no_warning(write):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert load(write(PLAIN), classes="cat", standardize=True).n == 2


def test_categories_that_are_the_same_number_stay_apart(write):
    data = load(write("code,y\n007,0\n7,1\n7.0,1\n08,1\n"), categorical="code")
    assert data.feature_names == ("code=007", "code=7", "code=8")
    assert load(write("code\n8\n007\n7.0\n"), schema=data.schema).X.argmax(axis=1).tolist() == [2, 0, 1]


def test_missing_cells_are_dropped_or_filled_openly(write):
    path = write('a,c,y\n1,"u\nv",0\nNA,w,1\n2,,0\n9,w,1\n5,w,\n')
    dropped = load(path, missing="drop")
    assert dropped.schema.rows.tolist() == [2, 6]
    assert any("Dropped 3 rows of 5" in note and "lines 4, 5, 7" in note for note in dropped.schema.notes)
    assert load(path, missing="mean").X.tolist() == [[1, 1, 0], [4, 0, 1], [2, 0, 1], [9, 0, 1]]
    assert load(path, missing="median").X[1, 0] == 2


def test_a_word_in_several_letter_cases_is_one_word(write):
    path = write(PLAIN + "1,2,Dog\n1,2,CAT\n")
    with pytest.warns(DataWarning, match="read 'CAT', 'Dog' as 'cat', 'dog'"):
        assert load(path).y.tolist() == [*Y, "dog", "cat"]
    assert len(set(load(path, categorical="kind").y)) == 4


def test_a_row_of_units_joins_the_names(write):
    path = write(PLAIN.replace("kind\n", "kind\n[cm],g,-\n"))
    data = load(path)
    assert (data.X.tolist(), data.feature_names) == (X, ("size (cm)", "mass (g)"))
    assert load(path, features="mass").feature_names == ("mass (g)",)
    with pytest.warns(DataWarning, match="in the same units"):
        assert load(write(PLAIN, "new.csv"), schema=data.schema).X.tolist() == X
    with pytest.raises(InputError, match="needs 'mass .g.'"):
        load(write("size,mass\ncm,kg\n1,2\n", "new.csv"), schema=data.schema)


def test_labels_are_never_merged(write):
    assert load(write("x,y\n1,0.2\n2,0.7\n3,1.5\n")).y.tolist() == [0.2, 0.7, 1.5]
    assert len(set(load(write(f"x,y\n1,{2**53}\n2,{2**53 + 1}\n3,1\n")).y)) == 3


def test_long_numbers_among_categories_are_never_merged(write):
    path = write("c,y\n" + "red,0\nblue,1\n" * 3 + f"{2**53},0\n{2**53 + 1},1\n")
    assert load(path).p == 4


def test_classes_match_text_from_a_command_line(write):
    path = write("x,y\n1,1.0\n2,2\n3,2.5\n4,-1\n")
    for classes in (["1", "-1"], "1.0,-1", (1.0, -1), np.array([1, -1])):
        assert load(path, classes=classes).y.tolist() == [1, -1]
    with pytest.raises(InputError, match="Unknown class '3'"):
        load(path, classes="1,3")


def test_a_weight_standardises_like_a_repeated_row(write):
    weighted = load(write("a,b,w,y\n1,0.1,3,0\n2,0.1,1,1\n7,0.1,1,1\n"), weight="w", standardize=True)
    repeated = load(write("a,b,y\n" + "1,0.1,0\n" * 3 + "2,0.1,1\n7,0.1,1\n"), standardize=True)
    np.testing.assert_allclose(weighted.X, repeated.X[2:], rtol=1e-14)
    np.testing.assert_allclose(repeated.X.std(axis=0), [1, 0])
    assert not repeated.X[:, 1].any()


def test_many_categories_make_a_sparse_matrix(write):
    data = load(write("c,x,y\n" + "".join(f"k{k % 1000:03}z,{k % 7},{k % 2}\n" for k in range(5000))))
    assert data.is_sparse and data.p == 1001
    assert data.X[[1234]].toarray()[0, [234, 1000]].tolist() == [1, 1234 % 7] and data.X[[1234]].nnz == 2


def test_floats_are_rounded_correctly(write):
    rng = random.Random(0)
    texts = [f"{rng.randrange(10 ** rng.randint(1, 25))}e{rng.randint(-60, 20)}" for _ in range(2000)]
    texts = [text for text in texts if float(text) < 2**53]
    assert load(write("x,y\n" + "".join(f"{t},1\n" for t in texts))).X[:, 0].tolist() == list(map(float, texts))


def damaged(rng, text):
    pieces = [*',;\t"\n\r #.-e0', "", "NA", "x", "\0", "é", "1,5", '"2,5"', "nan", "1e999", "\n\n", "9" * 20]
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(text))
        text = text[:at] + rng.choice(pieces) + text[at + rng.randint(0, 3) :]
    return text


def test_a_damaged_file_is_refused_or_has_every_line_accounted_for(write, seeds=range(300)):
    read = 0
    for seed in seeds:
        rng = random.Random(seed)
        text = rng.choice(list(FORMS.values()))
        last_rows = "".join(text.splitlines(keepends=True)[-2:])
        text = damaged(rng, text + last_rows * rng.choice([0, 40]))  # beyond the sampled rows too
        try:
            data = load(write(text), missing="drop")
        except InputError:
            continue
        read += 1
        counts = re.findall(r"lines? ((?:\d+, )*\d+)(?: and (\d+) more)?", " ".join(data.schema.notes))
        noted = {int(number) for numbers, _ in counts for number in numbers.split(", ")}
        unlisted = sum(int(more or 0) for _, more in counts)
        lines = text.encode().splitlines()
        below = set(range(data.schema.rows[0], len(lines) + 1))
        in_cells = sum(len(re.findall(r"\r\n?|\n", cell)) for cell in re.findall(r'"[^"]*"?', text))
        assert len(below - noted - set(data.schema.rows.tolist())) <= unlisted + in_cells, text
    assert read > len(seeds) / 5


def test_a_large_file_reads_as_a_small_one_does(write, monkeypatch, seeds=range(150)):
    def outcome(path, typed_from):
        monkeypatch.setattr(delimited, "TYPED_FROM", typed_from)
        try:
            data = load(path, missing="drop")
        except InputError as error:
            return str(error)
        return data.X.tolist(), data.y.tolist(), data.schema, data.schema.rows.tolist(), data.schema.notes

    rows = [f"{k / 8},{'uv'[k % 2]},{k * 1.5 if k % 9 else 'NA'},{k % 2}\n" for k in range(80)]
    for seed in seeds:
        rng = random.Random(seed)
        last = "".join(rows[70:]) + rng.choice(["", "\n", "\nThe end,,,\n", "NA,,NA,\n1,u,1,1\n"])
        path = write("a,b,c,y\n" + "".join(rows[:70]) + (damaged(rng, last) if seed % 3 else last))
        assert outcome(path, 0) == outcome(path, 2**30), path.read_text()


def test_a_short_word_is_no_code(write):
    assert load(write("x,y\n1,No\n2,no\n3,yes\n4,no\n")).y.tolist() == ["no", "no", "yes", "no"]
