import os

import pytest
from playwright.sync_api import expect

from osotrio.agents import read_records
from support.notebook import CHROMIUM, PATIENCE_MS, opened_notebook

pytestmark = pytest.mark.skipif(
    not (CHROMIUM or os.environ.get("OSOTRIO_REQUIRE_BROWSER")),
    reason="the board is not tested: install chromium, or name a browser in OSOTRIO_BROWSER",
)

MARKUP = "<img src=x onerror=alert(1)> $x$"
SETUP = f"""
from osotrio.agents import GameRecord
from osotrio.agents.widgets import Board, Replay
from osotrio.envs import make_game
def last_legal(observation, mask):
    return mask.nonzero()[0][-1]
blundered = make_game("otrio").parse_position("Mb2 Sa1 Sb1 Sa2 Mc3 Sa3")
record = GameRecord.of(blundered, [{MARKUP!r}, "other"])
"""
VIEWS = {
    "otrio": 'Board("otrio", ["person", last_legal])',
    "chain": 'Board("oso:rows=1,cols=5", ["person", "person"], save_to="chain.jsonl")',
    "manual": 'Board("oso:rows=1,cols=5,claims=manual", ["person", "person"])',
    "keyboard": 'Board("otrio", ["person", "person"])',
    "replay": "Replay(record)",
}


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    assert CHROMIUM, "OSOTRIO_REQUIRE_BROWSER is set, and there is no chromium"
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
    press(view, "Save")
    expect(view.get_by_role("alert")).to_have_text("Saved as game 1 of chain.jsonl")
    assert read_records(folder / "chain.jsonl")[0].returns == (-1, 1)


def test_a_missed_word_is_circled_by_the_other_player(lab):
    view = lab[1]["manual"]

    def circle(first, last):
        for cell in (first, last):
            view.locator(f"[data-cell={cell}]").click()

    for seat, move in ((0, "Oa1"), (1, "Sb1"), (0, "Oc1")):
        click_move(view, move)
        expect_status(view, f"player_{seat} to move")
        press(view, "End turn")
        expect_status(view, f"player_{1 - seat} to move")
    circle("a1", "b1")
    expect(view.get_by_role("alert")).to_have_text("those are not the two ends of a word")
    circle("c1", "a1")
    expect(view.locator(".osotrio-picture")).to_contain_text("player_1: 1")
    for move in ("Od1", "Oe1"):
        click_move(view, move)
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
