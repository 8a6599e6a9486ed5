import itertools
import re
import shutil
import time

import pytest
from playwright.sync_api import expect

from osotrio.agents import read_records
from osotrio.envs.render.shapes import COLORS
from support import ROOT
from support.notebook import PATIENCE_MS, command, needs_browser, opened_notebook, restart_kernel

pytestmark = needs_browser

MARKUP = "<img src=x onerror=alert(1)> $x$"
SETUP = f"""
import pathlib, time
from osotrio.agents.play.advice import Advice
from osotrio.agents import GameRecord
from osotrio.agents.widgets import Board, Replay
from osotrio.envs import make_game
def last_legal(observation, mask):
    return mask.nonzero()[0][-1]
def after(board, moves):
    for move in moves.split(","):
        board.play(move)
    return board
def held_until(name):
    pathlib.Path(name + ".waiting").touch()
    while not pathlib.Path(name).exists():
        time.sleep(0.02)
def slow(observation, mask):
    held_until("may-move")
    return last_legal(observation, mask)
def with_slow_solver(board, name):
    board._adviser.verdict = lambda state: held_until(name) or Advice(["proven"])
    return board
PEOPLE = ["person", "person"]
blundered = make_game("otrio").parse_position("Mb2 Sa1 Sb1 Sa2 Mc3 Sa3")
record = GameRecord.of(blundered, [{MARKUP!r}, "other"])
"""
ALL_BUT_ONE = ",".join(
    f"{move},pass"
    for move in "Oa1 Sb1 Oc1 Sd1 Oe1 Oa2 Ob2 Oc2 Od2 Oe2 Oa3 Ob3 Oc3 Od3".split()  # noqa: SIM905
)
BADGE_POINT = """(view, [square, letter, across]) => {
    const holds = (box, x, y) =>
        box.x < x && x < box.x + box.width && box.y < y && y < box.y + box.height;
    for (const text of view.querySelectorAll(".osotrio-picture text")) {
        const box = text.previousElementSibling.getBoundingClientRect();
        const point = [box.x + across * box.width, box.y + 0.3 * box.height];
        const isBadge = text.textContent.length === 2 && text.textContent[0] === letter;
        if (isBadge && holds(square, ...point)) return point;
    }
}"""
VIEWS = {
    "otrio": 'Board("otrio", ["person", last_legal])',
    "chain": 'Board("oso:rows=1,cols=5", ["person", "person"], save_to="chain.jsonl")',
    "manual": 'Board("oso:rows=1,cols=5,claims=manual", ["person", "person"])',
    "keyboard": 'Board("otrio", ["person", "person"])',
    "replay": "Replay(record)",
    "oso badges": 'after(Board("oso:rows=4,cols=5", PEOPLE, overlay="solver"), "Oa1,Sb1")',
    "otrio badges": 'after(Board("otrio", PEOPLE, overlay="solver"), "Sa1,Sb1")',
    "last square": f'after(Board("oso:rows=3,cols=5,claims=manual", PEOPLE), "{ALL_BUT_ONE}")',
    "large": 'Board("oso:rows=26,cols=26", PEOPLE, save_to="test.ipynb/games.jsonl")',
    "slow overlay": 'with_slow_solver(Board("otrio", PEOPLE), "may-prove")',
    "endless overlay": 'with_slow_solver(Board("otrio", PEOPLE), "never")',
    "dragged": 'with_slow_solver(Replay(record), "may-drag")',
    "handed over": 'after(Board("otrio", PEOPLE), "Sa1,Sb1")',
    "refusals": 'after(Board("oso:rows=1,cols=5,claims=manual", PEOPLE), "Oa1,pass,Sb1,pass,Oc1")',
    "slow agent": 'Board("otrio", ["person", slow])',
}


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    expect.set_options(timeout=PATIENCE_MS)
    folder = tmp_path_factory.mktemp("lab")
    with opened_notebook(folder, [SETUP, *VIEWS.values()]) as (page, fetched):
        expect(page.locator(".osotrio")).to_have_count(len(VIEWS))
        yield folder, {name: page.locator(".osotrio").nth(n) for n, name in enumerate(VIEWS)}
    assert all(url.startswith(("http://127.0.0.1:", "blob:", "data:")) for url in fetched)


def click_move(view, move):
    """On the top of the target, since the middle of a ring is another ring's."""
    target = view.locator(f".osotrio-legal[data-move={move}] .osotrio-target")
    target.scroll_into_view_if_needed()
    box = target.bounding_box()
    view.page.mouse.click(box["x"] + box["width"] / 2, box["y"] + 10)
    expect(view.locator(".osotrio-moves")).to_contain_text(move)


def circle(view, first, last):
    for cell in (first, last):
        view.locator(f"[data-cell={cell}]").click()


def wait_until(view, is_so):
    deadline = time.monotonic() + PATIENCE_MS / 1000
    while not is_so():
        assert time.monotonic() < deadline
        view.page.wait_for_timeout(20)


def interrupt_once_waiting(view, path):
    wait_until(view, path.with_suffix(".waiting").exists)
    command(view.page, "notebook:interrupt-kernel")


def press(view, label):
    view.get_by_role("button", name=label, exact=True).click()


def expect_status(view, text):
    expect(view.get_by_role("status")).to_have_text(text)


def test_otrio_is_won_by_clicks_against_an_agent(lab):
    view = lab[1]["otrio"]
    for move in ("Sa1", "Ma1", "La1"):
        click_move(view, move)
    expect_status(view, "player_0 won")
    press(view, "Undo")
    expect(view.locator(".osotrio-moves")).to_have_text("Sa1, Lc3, Ma1, Lb3")
    press(view, "solver")
    expect(view.locator(".osotrio-advice")).to_contain_text("+ win: La1")
    expect(view.locator(".osotrio-picture")).to_contain_text("L+")
    press(view, "New game")
    expect(view.locator(".osotrio-moves")).to_be_empty()
    view.get_by_role("combobox").first.select_option("greedy")
    expect(view.get_by_role("status")).to_contain_text("won")


def test_an_oso_chain_is_played_and_saved(lab):
    folder, view = lab[0], lab[1]["chain"]
    for move in ("Oa1", "Oe1", "Oc1", "Sb1"):
        click_move(view, move)
    expect_status(view, "player_1 to move")
    click_move(view, "Sd1")
    expect_status(view, "player_1 won")
    expect(view.locator(".osotrio-picture")).to_contain_text("player_1: 2")
    view.get_by_role("button", name="Save").dblclick()
    expect(view.get_by_role("alert")).to_have_text("Saved as game 1 of chain.jsonl")
    press(view, "Undo")
    expect_status(view, "player_1 to move")
    (file := view.get_by_label("File to save to")).press("Enter")
    expect(view.get_by_role("alert")).to_have_text("Saved as game 2 of chain.jsonl")
    assert [each.returns for each in read_records(folder / "chain.jsonl")] == [(-1, 1), None]
    file.fill("test.ipynb")
    file.press("Enter")
    expect(view.get_by_role("alert")).to_contain_text("Not saved: test.ipynb holds something other")


def test_a_missed_word_is_circled_by_the_other_player(lab):
    view = lab[1]["manual"]

    for seat, move in ((0, "Oa1"), (1, "Sb1"), (0, "Oc1")):
        click_move(view, move)
        expect_status(view, f"player_{seat} to move")
        expect(view).to_contain_text("Circle a word, or press End turn.")
        press(view, "End turn")
        expect_status(view, f"player_{1 - seat} to move")
    circle(view, "a1", "b1")
    expect(view.get_by_role("alert")).to_have_text("those are not the two ends of a word")
    circle(view, "c1", "a1")
    expect(view.locator(".osotrio-picture")).to_contain_text("player_1: 1")
    click_move(view, "Od1")
    expect(view).to_contain_text("Circle a word, or press End turn.")
    circle(view, "e1", "a1")  # An empty square is no end, so a1 is the first.
    expect(view.locator(".osotrio-anchor")).to_have_attribute("data-cell", "a1")
    press(view, "End turn")
    click_move(view, "Oe1")
    press(view, "End turn")
    expect_status(view, "player_1 won")


def test_a_game_is_played_by_keyboard(lab):
    view = lab[1]["keyboard"]
    view.get_by_role("application").focus()
    for key in (
        "m",
        "ArrowDown",
        "l",
        "u",
        "s",
        "ArrowUp",
        "s",
        "ArrowRight",
        "m",
        "ArrowLeft",
        "l",
    ):
        view.page.keyboard.press(key)
    expect_status(view, "player_0 won")
    expect(view.locator(".osotrio-moves")).to_have_text("Ma1, Sa2, Sa1, Mb1, La1")
    view.get_by_role("button", name="New game").press("Enter")
    expect(view.locator(".osotrio-moves")).to_be_empty()


def test_the_replay_slides_and_marks_the_blunder(lab):
    view = lab[1]["replay"]
    expect(view).to_contain_text(f"player_0: {MARKUP}")
    assert view.locator("img").count() == 0
    view.get_by_role("slider").press("Home")
    expect_status(view, "the start")
    view.locator("[data-mark='??']").last.click()
    expect_status(view, "5. player_0 Mc3?? turned a win into a loss")
    view.get_by_role("slider").press("ArrowRight")
    expect(view.locator(".osotrio-picture")).to_contain_text("player_1 won")


@pytest.mark.parametrize(
    ("name", "cell", "letters"), [("oso badges", "c1", "OS"), ("otrio badges", "c3", "SML")]
)
def test_a_click_anywhere_on_a_badge_plays_its_move(lab, name, cell, letters):
    view = lab[1][name]
    moves, advice = view.locator(".osotrio-moves"), view.locator(".osotrio-advice")
    for letter, across in itertools.product(letters, (0.1, 0.9)):
        expect(advice).to_contain_text("Perfect play gives player_0")
        square = view.locator(f"[data-cell={cell}] > rect")
        square.scroll_into_view_if_needed()
        x, y = view.evaluate(BADGE_POINT, [square.bounding_box(), letter, across])
        view.page.mouse.click(x, y)
        expect(moves).to_have_text(re.compile(f"b1, {letter}{cell}$"))
        expect(view.locator(".osotrio-notice")).to_be_empty()
        press(view, "Undo")
        expect(moves).to_have_text(re.compile("b1$"))


def test_words_circled_after_the_last_letter_take_their_scorers_colour(lab):
    view = lab[1]["last square"]
    picture = view.locator(".osotrio-picture")
    first, second = (picture.locator(f"[stroke='{color}']") for color in COLORS[:2])
    click_move(view, "Oe3")
    circle(view, "a1", "c1")
    expect(picture).to_contain_text("player_0: 1")
    assert (first.count(), second.count()) == (2, 1)  # The legend has one of each.
    press(view, "End turn")
    expect_status(view, "player_0 won")
    assert (first.count(), second.count()) == (2, 1)


def test_undo_brings_a_game_back_and_keeps_the_keyboard(lab):
    view = lab[1]["large"]
    moves, keyboard = view.locator(".osotrio-moves"), view.page.keyboard
    click_move(view, "Oa1")
    press(view, "New game")
    expect(view.get_by_role("alert")).to_have_text("Undo brings the last game back.")
    for left in ("Oa1", ""):
        press(view, "Undo")
        expect(moves).to_have_text(left)
    keyboard.press("s")
    expect(moves).to_have_text("Sa1")
    press(view, "Save")
    expect(view.get_by_role("alert")).to_contain_text("test.ipynb is not a folder")
    keyboard.press("u")
    expect(moves).to_be_empty()


def test_the_view_follows_the_cursor(lab):
    view = lab[1]["large"]
    view.page.set_viewport_size({"width": 1500, "height": 500})
    view.get_by_role("application").focus()
    for key, cell in (("ArrowDown", "a26"), ("ArrowUp", "a1")):
        for _ in range(25):
            view.page.keyboard.press(key)
        expect(view.locator(f"[data-cell={cell}] > rect")).to_be_in_viewport()
    view.page.set_viewport_size({"width": 1500, "height": 1000})


def test_a_slow_overlay_says_so_and_drops_the_clicks_made_meanwhile(lab):
    folder, view = lab[0], lab[1]["slow overlay"]
    press(view, "solver")
    view.page.keyboard.press("s")
    expect(view.get_by_role("alert")).to_contain_text("Asking the solver")
    view.page.keyboard.press("m")
    (folder / "may-prove").touch()
    expect(view.locator(".osotrio-advice")).to_have_text("proven")
    view.page.keyboard.press("l")
    expect(view.locator(".osotrio-moves")).to_have_text("La1")


def test_an_interrupted_overlay_turns_itself_off(lab):
    folder, view = lab[0], lab[1]["endless overlay"]
    press(view, "solver")
    interrupt_once_waiting(view, folder / "never")
    expect(view.get_by_role("alert")).to_contain_text("The kernel was interrupted")
    expect(view.get_by_role("button", pressed=True)).to_have_text("off")
    click_move(view, "Sa1")


def test_an_interrupted_agent_goes_on_when_told(lab):
    folder, view = lab[0], lab[1]["slow agent"]
    click_move(view, "Sa1")
    expect_status(view, "slow is thinking")
    interrupt_once_waiting(view, folder / "may-move")
    expect(view.get_by_role("alert")).to_have_text("The kernel was interrupted")
    expect_status(view, "player_1 to move")
    (folder / "may-move").touch()
    press(view, "Go on")
    expect(view.locator(".osotrio-moves")).to_have_text("Sa1, Lc3")


def test_the_slider_ends_where_it_is_dropped_while_the_overlay_thinks(lab):
    folder, view = lab[0], lab[1]["dragged"]
    (slider := view.get_by_role("slider")).press("Home")
    expect_status(view, "the start")
    press(view, "solver")
    expect(view.get_by_role("alert")).to_have_text("Asking the solver...")
    box, mouse = slider.bounding_box(), view.page.mouse
    mouse.move(box["x"] + 5, box["y"] + box["height"] / 2)
    mouse.down()
    mouse.move(box["x"] + box["width"] * 5 / 6, box["y"] + box["height"] / 2, steps=10)
    mouse.up()
    (folder / "may-drag").touch()
    expect(view.get_by_role("status")).to_contain_text("5. player_0")
    expect(slider).to_have_value("5")


def test_undo_plays_no_move_for_a_seat_that_was_handed_over(lab):
    view = lab[1]["handed over"]
    view.get_by_role("combobox").last.select_option("greedy")
    press(view, "Undo")
    expect(view).to_contain_text("greedy has not moved: press Go on, or Undo.")
    expect(view.locator(".osotrio-moves")).to_have_text("Sa1")
    press(view, "Undo")
    expect(view.locator(".osotrio-moves")).to_be_empty()


def test_a_refused_claim_is_explained_in_the_boards_words(lab):
    view = lab[1]["refusals"]
    alert, keyboard = view.get_by_role("alert"), view.page.keyboard
    view.get_by_role("application").press("s")
    expect(alert).to_have_text("you have written your letter: circle a word, or end your turn")
    circle(view, "a1", "c1")
    expect(view.locator(".osotrio-picture")).to_contain_text("player_0: 1")
    circle(view, "c1", "a1")
    expect(alert).to_have_text("a1 to c1 is already circled")
    keyboard.press("p")
    expect(alert).to_have_text("write a letter before you end your turn")


@pytest.mark.parametrize("name", ["otrio", "large"])
def test_the_status_and_the_whole_board_fit_a_small_window(lab, name):
    view = lab[1][name]
    view.page.set_viewport_size({"width": 1280, "height": 800})
    view.evaluate("view => view.closest('.jp-Cell').scrollIntoView()")
    for part in (".osotrio-status", ".osotrio-picture", "button:text('Undo')"):
        expect(view.locator(part)).to_be_in_viewport(ratio=1)
    view.page.set_viewport_size({"width": 1500, "height": 1000})


def test_the_notebook_keeps_its_own_keys(lab):
    folder, view = lab[0], lab[1]["keyboard"]
    view.locator("[data-cell=c3]").click(position={"x": 3, "y": 3})
    view.page.keyboard.press("x")  # To JupyterLab, that cuts the cell.
    view.page.keyboard.press("Control+s")
    wait_until(view, lambda: "osotrio-still" in (folder / "test.ipynb").read_text())
    expect(view.page.locator(".osotrio")).to_have_count(len(VIEWS))
    cell = view.page.locator(".jp-Cell").nth(1 + list(VIEWS).index("keyboard"))
    view.page.keyboard.press("Shift+Enter")
    expect(cell.locator(".jp-InputPrompt")).to_have_text(f"[{len(VIEWS) + 2}]:")


def test_a_link_opens_the_manual_at_its_section(lab):
    page = lab[1]["otrio"].page
    shutil.copy(ROOT / "docs" / "training.md", lab[0])
    link = {"path": "training.md", "id": "#cores"}
    page.evaluate(
        "link => void jupyterapp.commands.execute('rendermime:handle-local-link', link)", link
    )
    expect(page.get_by_role("heading", name="Cores")).to_be_in_viewport()
    command(page, "application:close")


def test_after_a_restart_no_view_looks_live_and_after_a_reload_each_is_a_picture(lab):
    """The last test, since it ends the kernel that the others share."""
    restart_kernel(page := lab[1]["otrio"].page)
    for view in lab[1].values():
        expect_status(view, "No kernel")
        expect(view.get_by_role("alert")).to_contain_text("Run this cell again")
    expect(page.locator(".osotrio-still").first).to_be_hidden()
    page.reload()
    expect(page.locator(".osotrio-still img:visible")).to_have_count(len(VIEWS))
    expect(page.get_by_text("model not found").first).to_be_hidden()
