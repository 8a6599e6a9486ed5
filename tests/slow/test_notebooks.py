import re

import nbformat
import pytest
from nbclient import NotebookClient
from playwright.sync_api import expect

from support import ROOT
from support.notebook import PATIENCE_MS, needs_browser, opened_notebook

NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def pictures(notebook):
    outputs = (output for cell in notebook.cells for output in cell.get("outputs", []))
    return sum("image/png" in output.get("data", {}) for output in outputs)


def test_there_are_five():
    assert len(NOTEBOOKS) == 5


@each_notebook
def test_a_notebook_runs_and_was_saved_with_its_pictures(path, tmp_path):
    notebook = nbformat.read(path, as_version=4)
    saved = pictures(notebook)
    NotebookClient(notebook, timeout=600).execute(cwd=tmp_path)
    assert pictures(notebook) == saved > 0
    assert "\\u001b" not in nbformat.writes(notebook), "a terminal's control codes"


@pytest.mark.parametrize(
    ("method", "more"),
    [
        ('{"algo": "ppo", "steps": 1}', '"planes": ["plain", "derived"]'),
        ('{"algo": "alphazero", "steps": 1}', '"alphazero.learning_rate": [0.001, 0.003]'),
    ],
)
def test_the_experiments_suggestions_work_with_the_readers_own_class(method, more, tmp_path):
    network, training, *rest = (
        cell.source for cell in nbformat.read(NOTEBOOKS[3], 4).cells if cell.cell_type == "code"
    )
    training = re.sub("method = .*", f"method = {method}", training)
    training = training.replace("Yours]", f"Yours], {more}").replace("seeds=3", "seeds=1")
    renamed = network.replace("Attention", "Renamed")
    outputs = executed(tmp_path, network, renamed, training.replace("=100", "=2"), *rest)
    assert not [each for cell in outputs for each in cell if each.output_type == "error"]
    assert said(outputs[-1]).count("seed 0: Renamed, ") == 2


def test_human_mode_redraws_one_picture(tmp_path):
    code = """
import gymnasium, osotrio.envs
env = gymnasium.make("osotrio/Otrio-v0", seat=0, render_mode="human")
env.reset(seed=0)
env.step(13);
"""
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)])
    NotebookClient(notebook).execute(cwd=tmp_path)
    (output,) = (each for each in notebook.cells[0].outputs if each.output_type != "stream")
    assert output.data["image/svg+xml"].count('stroke-width="9"') == 2


INTERRUPTED = """
import signal
from osotrio.train.api import TrainConfig, fit
config = TrainConfig(steps=40_000, eval_games=2, curve_games=0)
def interrupt(done, rows):
    if len(rows) == 2:
        signal.raise_signal(signal.SIGINT)
"""


def executed(folder, *cells):
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    NotebookClient(notebook, allow_errors=True).execute(cwd=folder)
    return [cell.outputs for cell in notebook.cells]


def test_an_interrupted_run_says_briefly_how_to_go_on_from_any_folder(tmp_path):
    _, returned, as_it_stands, raised, _, resumed = executed(
        tmp_path,
        INTERRUPTED,
        'run = fit(config, on_progress=interrupt, if_interrupted="return")',
        'run.evaluation["minimax"].total.games, (run.folder / "evaluation.json").exists()',
        "try: fit(config, quiet=True, on_progress=interrupt)\n"
        "except KeyboardInterrupt as stop: hint = str(stop).partition('with: ')[2]; raise",
        "%cd -q /\nexec(hint)",
        '(run.folder / "evaluation.json").exists()',
    )
    hint = "stopped and saved; go on with: from osotrio.train.api import resume; run = resume("
    assert f"{hint}'{tmp_path}/runs/otrio-1')\n" in said(returned)
    assert not said(returned, "stderr")
    assert as_it_stands[0].data["text/plain"] == "(2, False)"
    assert raised[-1].traceback == [f"{hint}'{tmp_path}/runs/otrio-2')"]
    assert resumed[-1].data["text/plain"] == "True"


def said(outputs, stream="stdout"):
    return "".join(each.text for each in outputs if each.get("name") == stream)


def test_a_long_call_shows_one_line_in_its_cell_and_then_clears_it(tmp_path):
    code = """
import time
from osotrio.agents import evaluate
from osotrio.util import progress
lines, show = [], progress.NotebookOutput.show
progress.NotebookOutput.show = lambda *args, raw: (lines.append(args[1]), show(*args, raw))
def slow(observation, mask):
    while not any("playing random: " in line["text/plain"] for line in lines):
        time.sleep(0.01)
    return mask.argmax()
evaluate(slow, "random", "otrio", games=2);
"""
    ((output,),) = executed(tmp_path, code)
    assert output.data == {"text/plain": ""}


AS_TORCH_LOADS = """
import sys
class Interrupter:
    def find_spec(self, name, *_):
        if name == "torch.autograd":
            signal.raise_signal(signal.SIGINT)
sys.meta_path.insert(0, Interrupter())
from osotrio.agents import make_agent
from osotrio.train.api import sweep
"""


@pytest.mark.parametrize(
    ("interrupted", "error", "then"),
    [
        ('run = fit(config, if_interrupted="return")', None, "run.agent"),
        ("fit(config)", "TrainingInterrupted", 'make_agent("runs/otrio-1")'),
        (
            'make_agent("pretrained-v1", "otrio")',
            "KeyboardInterrupt",
            'make_agent("pretrained-v1", "otrio")',
        ),
        (
            'sweep(TrainConfig(init="pretrained"))',
            "KeyboardInterrupt",
            'make_agent("pretrained", "otrio")',
        ),
    ],
)
def test_an_interrupt_while_torch_loads_leaves_the_kernel_whole(interrupted, error, then, tmp_path):
    move = f"agent = {then}\nagent.act(agent.game.new_state()) in range(27)"
    _, stopped, moved = executed(tmp_path, INTERRUPTED + AS_TORCH_LOADS, interrupted, move)
    assert stopped[-1].get("ename") == error
    assert error or "stopped and saved" in said(stopped)
    assert moved[-1].data["text/plain"] == "True"


@needs_browser
def test_a_board_whose_kernel_was_shut_down_says_so_at_the_next_click(tmp_path):
    cell = 'from osotrio.agents.widgets import Board\nBoard("otrio", ["person", "person"])'
    with opened_notebook(tmp_path, [cell]) as (page, _):
        view = page.locator(".osotrio")
        view.wait_for()
        page.evaluate("window.jupyterapp.shell.currentWidget.sessionContext.shutdown()")
        view.get_by_role("button", name="Save").click()
        expect(view.get_by_role("status")).to_have_text("No kernel", timeout=PATIENCE_MS)
