"""What each version of a stored format means, and how it becomes the newest on reading.

Other modules write and see only the newest, though what an old file never held stays missing.
Pickles and `EnvSpec`s name classes by their modules, so `agents/neural`, `agents/views`,
`envs/util` and `envs/core/state.py` keep those paths.
"""

import contextlib
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from osotrio.util import InputError, checked
from osotrio.util.files import read_text
from osotrio.util.naming import OBJECT_PREFIX, names_code
from osotrio.util.options import flattened, split_options, with_options

CONFIG = CHECKPOINT = SWEEP = 4
"""1: the solver helped any model that searched. 1 and 2: a run left out the settings in `_UNSTATED`
at these values. 1 to 3: some in `FORMER` existed, those in `_ADDED_TO_ALPHAZERO` did not, and
the solver taught only between two sides."""
MODEL = 4
"""1: PPO, without `pool`. 2: no `planes`, `lines` or user's network. 3: no history."""
EVALUATION = TOURNAMENT = 2
"""1: a draw among three or four scored a half, and the solver helped any model that searched."""
RECORDS = 2
"""1: no `board`."""

FORMER: dict[str, type] = {
    "ppo.draw_penalty": float,
    "ppo.opening_moves": int,
    "ppo.reward_scale": float,
    "alphazero.any_best_move": bool,
    "alphazero.greedy_share": float,
    "alphazero.imitation_steps": int,
    "alphazero.opening_draws": int,
    "alphazero.opening_moves": int,
    "alphazero.skips_graded": bool,
    "alphazero.solver_visits": int,
}
"""The settings that were renamed or removed, with their types."""

_RENAMED = {
    "ppo.draw_penalty": "ppo.draw_value",
    "ppo.opening_moves": "ppo.greedy_opening",
    "alphazero.opening_draws": "alphazero.opening_samples",
    "alphazero.opening_moves": "alphazero.greedy_opening",
}
_UNSTATED: dict[str, dict[str, Any]] = {
    "ppo": {"optimizer": "adam", "draw_penalty": 0.0, "opponents": ["self"]},
    "alphazero": {
        "optimizer": "adam",
        "easy_share": 1.0,
        "any_best_move": False,
        "skips_graded": False,
    },
}
_ADDED_TO_ALPHAZERO = {
    "search": "gumbel",
    "shortcuts": True,
    "symmetries": True,
    "error_rate": 0.0,
    "network_opening": 0.0,
    "symmetric_opening": 0.0,
    "endgame_share": 0.0,
}
_ALGORITHMS_OF_VERSION_1 = ("random", "greedy", "minimax", "mcts", "expert", "perfect")
_SHIPPED = ("pretrained", "pretrained-v1")
_NOW_V2 = ("cbc826a7da715864", "ecf24174e42a6b2f", "d855e57cc5882150", "125865556b9ae8b3")
"""How the checksums begin of the files that were `pretrained`, and are no longer."""
_TAUGHT = {
    "92814f33270af4f3": ("solver greedy", "0.62"),
    "164917bf07982bb0": ("solver greedy", "0.75"),
    "a416a8b6bf21eb84": ("solver", "0.85"),
    "0641fd128de37477": ("solver greedy", "0.45"),
    "36b57a38ab1eafd8": ("solver greedy", "0.66"),
}
"""The shipped models that had teachers, by how their checksums begin, since their files must stay
as they are. docs/results.md says how the solver's shares were estimated."""

Values = dict[str, Any]


def config(values: Values, version: int) -> tuple[Values, list[str]]:
    """A config file's settings, by names such as `ppo.width`, and a note on each that is gone."""
    if version < CONFIG and "checkpoint_seconds" in values:  # A run states it, as few people do.
        values = _completed(values, version)
    return settings(values, version)


def settings(values: Values, version: int) -> tuple[Values, list[str]]:
    """The same for any settings. Typed files state no version, so names change in all of them."""
    former = {name: checked(name, values[name], FORMER[name]) for name in FORMER if name in values}
    values = {name: value for name, value in values.items() if name not in FORMER}
    for old in former.keys() & _RENAMED.keys():
        if _RENAMED[old] in values:
            raise InputError(f"{old} is now {_RENAMED[old]}: give only that")
        values[_RENAMED[old]] = 0 - former[old] if old == "ppo.draw_penalty" else former[old]
    game, opponents = "".join(str(values.get("game")).lower().split()), values.get("ppo.opponents")
    if version == 1 and opponents:
        listed = opponents if isinstance(opponents, list) else [opponents]
        values["ppo.opponents"] = [_with_solver(checked("an opponent", s, str)) for s in listed]
    visits = former.get("alphazero.solver_visits")
    if visits == 0 or (visits and "claims=manual" in game):
        values["alphazero.solver_empties"] = 0
    if version < CONFIG and values.get("alphazero.solver_empties") and _has_many_sides(game):
        values["alphazero.solver_empties"] = 0
    fixed = {
        "ppo.reward_scale": 0.2 if "reward=points" in game else 1.0,
        "alphazero.any_best_move": True,
        "alphazero.greedy_share": 0,
        "alphazero.imitation_steps": 0,
        "alphazero.skips_graded": True,
        "alphazero.solver_visits": 50_000 if values.get("alphazero.solver_empties", 1) else visits,
    }
    return values, [
        f"{name} no longer exists: training is as with {value}, not {former[name]}"
        for name, value in fixed.items()
        if former.get(name, value) != value
    ]


def checkpoint(content: Values, version: int) -> Values:
    if version == CHECKPOINT:
        return content
    identity = _completed({k: v for k, v in content["identity"].items() if v is not None}, version)
    learner, games = content["learner"], content["learner"]["games"]
    if identity["algo"] == "alphazero":
        learner["totals"] = {}
    elif "histories" not in games:  # The starter is unknown, and no move is.
        games["histories"] = games["states"].new_tensor([[-1, 0]] * len(games["states"]))
    added = {"cpu_seconds": content["seconds"], "history": _history(identity)}
    return added | content | {"identity": settings(identity, version)[0]}


def model(metadata: dict[str, str], version: int, path: Path) -> dict[str, str]:
    """A model file's metadata. Before it held the history, only its run's config did."""
    if version < MODEL and (taught := _TAUGHT.get(metadata["sha256"][:16])):
        return metadata | {"used_in_training": taught[0], "solver_share": f"~{taught[1]}"}
    run = path.parent.parent if path.parent.name == "checkpoints" else path.parent
    if version < MODEL and (run != path.parent or path.name == "model.safetensors"):
        with contextlib.suppress(ValueError, TypeError, AttributeError):  # It plays all the same.
            stored = tomllib.loads(read_text(run / "config.toml", "config file", 2**16))
            return metadata | _history(dict(flattened(stored)))
    return metadata


def metrics(rows: list[dict[str, float]], par: float) -> list[dict[str, float]]:
    """A run's rows. Scores without a par gave half a win for a draw, and are named so."""

    def renamed(row: dict[str, float]) -> dict[str, float]:
        return {name.replace("score/", "wins_and_half_the_draws/"): row[name] for name in row}

    return [row if "par" in row or par == 1 / 2 else renamed(row) for row in rows]


def evaluation(content: Values) -> Values:
    """An `evaluation.json`, with its overall scores worked out again from the counts."""
    for result in content["results"] if content["format_version"] == 1 else ():
        total = result["total"]
        share = (total["wins"] + total["draws"] / len(result["seats"])) / total["games"]
        total["score"] = {"value": share}
    return content


def tournament(stored: Values) -> Values:
    """A `tournament.json`. A former `pretrained` gets the name that it has now."""
    with contextlib.suppress(KeyError, TypeError, AttributeError, ValueError):  # Readers say so.
        stored.setdefault("crossplay", False)
        specs, identities = stored["specs"], stored["identities"]
        for place, (spec, identity) in enumerate(zip(specs, identities, strict=True)):
            name, word, checksum = identity.partition(" with ")
            if spec and stored["format_version"] == 1:
                spec, name = _with_solver(spec), _with_solver(name)
                if name.partition(":")[0] == "pretrained" and not checksum:
                    spec = name = name.replace("pretrained", "pretrained-v1")
            if spec and checksum.endswith(_NOW_V2):
                spec = name = name.replace("pretrained", "pretrained-v2")
                word = checksum = ""
            specs[place], identities[place] = spec, name + word + checksum
    return stored


def _completed(values: Values, version: int) -> Values:
    algo = str(values.get("algo")).strip().lower()
    own = _UNSTATED.get(algo, {}) if version < 3 else {}
    own = own | _ADDED_TO_ALPHAZERO if algo == "alphazero" else own
    return {"planes": "derived"} | {f"{algo}.{name}": own[name] for name in own} | values


def _has_many_sides(game: str) -> bool:
    return ("num_players=3" in game or "num_players=4" in game) and "teams=true" not in game


def _history(values: Mapping[str, Any]) -> dict[str, str]:
    """An object's name may be a path, which must not pass into a file that is shared."""
    specs = (spec.removeprefix(OBJECT_PREFIX) for spec in values.get("ppo.opponents", ()))
    names = (spec.partition(":")[0].strip().lower() for spec in specs)
    known = (*_ALGORITHMS_OF_VERSION_1, "mirror", *_SHIPPED, "python")
    used = [name for name in names if name in known]
    has_solver = values.get("alphazero.solver_visits", 1) and "manual" not in values.get("game", "")
    if values.get("alphazero.solver_empties") and has_solver:
        used.append("solver")
    if values.get("alphazero.imitation_steps") or values.get("alphazero.greedy_share"):
        used.append("greedy")
    return {"used_in_training": " ".join(used), "init": Path(values.get("init", "")).name}


def _with_solver(spec: str) -> str:
    """What an agent's spec meant when the solver helped any model that searched."""
    stem, options = next(split_options(spec), (spec, {}))
    name = stem.strip().lower()
    if not options or names_code(stem) or name in _ALGORITHMS_OF_VERSION_1:
        return spec
    searches = checked("simulations", options.get("simulations", int("seconds" in options)), int)
    if searches and name not in _SHIPPED:
        options.setdefault("solver", "true")
    if not searches and not checked("solver", options.get("solver", False), bool):
        options.pop("seconds", None)
    return with_options(stem, options)
