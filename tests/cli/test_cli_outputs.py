"""An output replaces only an earlier output of its own kind, unless it is forced."""

from pathlib import Path

import openpyxl
import pytest
from matplotlib.animation import FuncAnimation
from matplotlib.figure import Figure
from PIL import Image

from robustsep.cli.earlier_outputs import PICTURE
from robustsep.plots.saving import write_gif

COMMANDS = {
    "saved.csv": "solve sphere square.csv --save",
    "best.csv": "cv soft_margin square.csv --folds 2 --save",
    "out.csv": "predict m square.csv -o",
    "bars-out.csv": "predict m square.csv --rho 1 -o",
    "out.xlsx": "predict m square.csv -o",
    "theirs": "export m",
    "out.png": "solve sphere square.csv --plot",
    "out.svg": "solve sphere square.csv --plot",
    "out.pdf": "demo losses -o",
}


def write_users_own(path):
    if path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        book.active.append(["row", "prediction"])
        book.save(path)
    elif path.suffix in (".png", ".svg", ".pdf"):
        Figure().savefig(path)
    else:
        path.write_text("row,mass,prediction,kind\n1,2,3,a\n")


@pytest.mark.parametrize(("name", "command"), COMMANDS.items())
def test_only_an_earlier_output_is_replaced(cli, name, command):
    cli("solve sphere square.csv --save m")
    write_users_own(path := Path(name))
    before = path.read_bytes()
    assert "--force" in cli(f"{command} {name}", status=2).err
    assert path.read_bytes() == before
    cli(f"{command} {name} --force")
    assert path.read_bytes() != before
    cli(f"{command} {name}")


def test_outputs_of_another_kind_and_annotated_ones_are_kept(cli):
    cli("solve sphere square.csv --save m")
    cli("solve sphere square.csv --save other")
    cli("predict m square.csv -o other", status=2)
    cli("export m other", status=2)
    Path("out.csv").touch()  # as mktemp leaves it
    cli("predict m square.csv -o out.csv")
    cli("solve sphere square.csv --save out.csv", status=2)
    Path("out.csv").write_text("".join(f"{line},checked\n" for line in Path("out.csv").read_text().splitlines()))
    cli("predict m square.csv -o out.csv", status=2)
    cli("predict m square.csv -o out.xlsx")
    book = openpyxl.load_workbook("out.xlsx")
    book.create_sheet("my notes")
    book.save("out.xlsx")
    cli("predict m square.csv -o out.xlsx", status=2)


def test_force_never_replaces_an_input(cli):
    assert "an input" in cli("solve sphere square.csv --save square.csv --force", status=2).err


def test_a_marked_animation_still_plays(tmp_path):
    figure = Figure((1, 1))
    write_gif(FuncAnimation(figure, figure.suptitle, ["one", "two"]), path := tmp_path / "out.gif", fps=2)
    with Image.open(path) as picture:
        assert picture.n_frames == 2 and PICTURE.holds(str(path))


def test_predictions_with_rows_that_have_none_are_known_again(cli):
    cli("solve erm square.csv --loss logistic --save m")
    Path("new.csv").write_text("id,x,z\nA,0,1\nB,,1\nC,4,0\n")
    for _ in range(2):
        cli("predict m new.csv -o out.csv")
