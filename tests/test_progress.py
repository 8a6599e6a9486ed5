import functools
import inspect
import signal
import sys
import threading
import time

import pytest

from osotrio import agents
from osotrio.envs import InputError, make_game
from osotrio.train.api import TrainingInterrupted, fit, resume, sweep
from osotrio.util import progress as module
from osotrio.util.progress import Task, progress, say
from support.networks import Net
from support.runs import model_bytes, tiny, tiny_with

SMALL = make_game("oso:rows=3,cols=3")
CALLS = {
    "evaluate": (("greedy", "random", SMALL), {"games": 2}, "playing random"),
    "ladder": (("random", "otrio"), {"games": 2}, "playing the ladder"),
    "grade": (("random", "otrio"), {}, "grading random"),
    "exploit": (("greedy", SMALL, 0, 0.01), {}, "looking for the worst case in seat 0"),
    "nash_conv": (("greedy", SMALL, 0.01), {}, "looking for each seat's best response"),
    "tournament": ((["greedy", "random"], SMALL), {"games": 2, "workers": 1}, "playing"),
    "crossplay": ((["greedy"], SMALL), {"games": 2, "workers": 1}, "playing"),
    "solve": ((SMALL.new_state(),), {}, "solving"),
    "can_force_win": ((SMALL.new_state(), 0), {}, "solving"),
    "solved_positions": ((SMALL, 2), {}, f"solving {SMALL.spec}"),
}


@pytest.fixture
def written(monkeypatch):
    """Each text, once it is written. Nothing waits for two seconds."""
    texts = []
    monkeypatch.setattr(module, "PATIENCE_SECONDS", 0)
    monkeypatch.setattr(module, "_line", module._Line())
    monkeypatch.setattr(module, "_write", texts.append)
    return texts


def wait_for(texts):
    deadline = time.monotonic() + 30
    while not texts:
        assert time.monotonic() < deadline
        time.sleep(0.001)


@pytest.mark.parametrize("name", CALLS)
def test_each_long_call_has_a_line_unless_it_is_quiet(name, monkeypatch):
    arguments, keywords, title = CALLS[name]
    shown = []
    monkeypatch.setattr(module, "_show", lambda task, *_: shown.append(task.title))
    getattr(agents, name)(*arguments, **keywords, quiet=True)
    assert not shown
    getattr(agents, name)(*arguments, **keywords)
    assert title in shown
    with pytest.raises(InputError, match="quiet"):
        getattr(agents, name)(*arguments, **keywords, quiet="very")


def test_no_other_public_function_can_take_long():
    functions = {name for name in agents.__all__ if inspect.isfunction(getattr(agents, name))}
    assert functions - CALLS.keys() == {"make_agent", "read_records", "write_records"}


def test_the_line_says_what_work_waits_for_until_that_has_a_status(written, monkeypatch):
    monkeypatch.setattr(module, "_tasks", [outer := Task("playing"), Task("compiling")])
    done = threading.Event()
    monkeypatch.setattr(module, "_write", lambda text: (written.append(text), done.set()))
    for expected in ("compiling", "playing: 0%, 0 of 4 games"):
        done.clear()
        module._show(outer, done, 0)
        assert written[-1] == f"osotrio: {expected}\n"
        outer.count(0, 4, "games")


def test_the_time_left_counts_from_where_the_work_went_on(monkeypatch):
    task, now = Task("playing"), iter([100, 130])
    monkeypatch.setattr(module.time, "monotonic", lambda: next(now))
    task.update(0.5)
    task.update(0.6, "fine")
    status = task.status
    monkeypatch.undo()
    assert status == "60%, 2:00 left, fine"


def test_a_terminal_gets_one_line_of_plain_text_which_is_wiped(written, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    with progress("playing \x1b[2J\n"):
        wait_for(written)
    assert written[0].endswith("] playing \\x1b[2J\\n\r")
    assert written[-1] == " " * (len(written[0]) - 1) + "\r"


def test_a_log_gets_a_line_for_each_call_also_when_they_read_the_same(written):
    for _ in range(2):
        written.clear()
        with progress("solving"):
            wait_for(written)
        assert written == ["osotrio: solving\n"]


def test_short_work_says_nothing_and_leaves_no_thread(written):
    threads = threading.active_count()
    with progress("brief", after=1000):
        pass
    with progress("covered", quiet=True):
        say("unheard")
        say("a warning", even_if_quiet=True)
    assert (written, threading.active_count() <= threads) == (["a warning\n"], True)


@pytest.mark.parametrize("is_saved", [True, False])
def test_an_interrupted_tournament_says_what_is_saved(is_saved, tmp_path):
    def interrupt(done, total):
        if done:
            raise KeyboardInterrupt

    settings = {"games": 20, "workers": 1, "out": tmp_path if is_saved else None}
    with pytest.raises(KeyboardInterrupt) as stop:
        agents.tournament(["greedy", "random"], SMALL, **settings, on_progress=interrupt)
    (line,) = stop.value._render_traceback_()
    kept = f"saved in {tmp_path}; go on with the same call" if is_saved else "not saved"
    assert line.startswith(f"stopped after 10 of 20 games, which are {kept}")


def test_the_suggested_line_goes_on_with_the_same_network_and_callback(tmp_path):
    shares, network = [], {"network": functools.partial(Net, width=4), "width": None}

    def interrupt_once(done, rows):
        shares.append(done)
        if done == 0.5:
            signal.raise_signal(signal.SIGINT)

    whole = fit(tiny_with("ppo", tmp_path / "whole", network, eval_games=0), quiet=True)
    with pytest.raises(TrainingInterrupted) as stop:
        fit(tiny_with("ppo", tmp_path / "parts", network, eval_games=0), on_progress=interrupt_once)
    exec(str(stop.value).partition("go on with: ")[2], names := {})
    assert (model_bytes(names["run"]), shares) == (model_bytes(whole), [0.25, 0.5, 0.75, 1])


def test_resume_takes_a_run_or_a_sweep_from_its_folder(tmp_path):
    fit(tiny(tmp_path / "run", eval_games=0), quiet=True)
    assert resume(tmp_path / "run", steps=320).model.num_timesteps == 320
    first = sweep(tiny(tmp_path / "sweep", workers=1), seeds=1, quiet=True)
    assert resume(tmp_path / "sweep").to_dict() == first.to_dict()
    with pytest.raises(InputError, match="minuts"):
        resume(tmp_path / "run", minuts=1)
