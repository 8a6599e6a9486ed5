"""`TrainConfig`, and how arguments, a config file and defaults become one complete config."""

import dataclasses
from pathlib import Path
from typing import Annotated, Any, Literal

from osotrio.agents.arena.evaluation import GameCount
from osotrio.agents.parallel import WorkerCount
from osotrio.agents.players.baselines import BASELINES
from osotrio.agents.players.specs import first_meaning
from osotrio.envs import Game, InputError, make_game
from osotrio.envs.core.observer import Planes
from osotrio.envs.util import Range, Seconds
from osotrio.envs.util.options import build_options
from osotrio.envs.util.references import is_same_code, names_code
from osotrio.train.alphazero import settings as alphazero
from osotrio.train.alphazero.settings import AlphaZeroSettings, ResolvedAlphaZero
from osotrio.train.ppo import settings as ppo
from osotrio.train.ppo.settings import PpoSettings, ResolvedPpo
from osotrio.train.runs.config_file import read_config
from osotrio.train.runs.folder import RunFolder
from osotrio.train.trainer.init import SCRATCH, Init, defaults_from, lasting_init
from osotrio.train.util.settings import tuned

RunSeed = Annotated[int, Range(0, 2**32 - 1)]
PLACES = ("out", "resume", "config", "ray", "workers")
"""Where a run happens. They are no part of it, and only this machine's workers are stored."""
BUDGET = ("minutes", "steps")

_ALGOS: dict[str, tuple[Any, Any]] = {
    "ppo": (PpoSettings, ppo.resolve_settings),
    "alphazero": (AlphaZeroSettings, alphazero.resolve_settings),
}
_DEFAULT_MINUTES = 5.0
_TUNED_FOR_LINES = {"optimizer", "draw_penalty", "easy_share", "any_best_move", "skips_graded"}


@dataclasses.dataclass(frozen=True)
class TrainConfig:
    """Train an agent by self-play, evaluate it, and write a run folder."""

    game: str | None = None
    """A game spec such as oso or otrio:num_players=3. By default otrio."""
    algo: Literal["ppo", "alphazero"] | None = None
    """The learning method. By default ppo."""
    minutes: Annotated[float, Range(1e-6, 1_000_000)] | None = None
    """Train for this long. By default 1.5 for otrio, 5 for its variants and 10 for oso."""
    steps: Annotated[int, Range(1, 10**15)] | None = None
    """Train for this many of the learner's moves, rounded up to a whole rollout."""
    seed: RunSeed | None = None
    """By default 0. The same seed, steps, threads and workers give the same model."""
    out: Path | None = None
    """A new or empty folder for the run. By default runs/GAME-N."""
    resume: Path | None = None
    """Go on with the run in this folder."""
    config: Path | None = None
    """A TOML file of these settings, for those not given here."""
    device: str | None = None
    """cpu, cuda, cuda:N, mps, or auto for CUDA if there is one. By default cpu."""
    threads: Annotated[int, Range(1, 256)] | None = None
    """CPU threads for the network. By default 1: more help only large networks on idle cores."""
    eval_games: GameCount | None = None
    """Games against each baseline at the end. By default as many as fit, up to 800."""
    curve_games: Annotated[int, Range(0, 1_000_000)] | None = None
    """The same for each point of the learning curve; 0 for none. By default, up to 100."""
    checkpoint_seconds: Seconds | None = None
    """Time between checkpoints. By default 30."""
    ppo: PpoSettings = dataclasses.field(default_factory=PpoSettings)
    alphazero: AlphaZeroSettings = dataclasses.field(default_factory=AlphaZeroSettings)
    ray: str | None = None
    """A Ray cluster for AlphaZero's self-play: local, auto, HOST:PORT or ray://HOST:PORT."""
    workers: WorkerCount | None = None
    """Cores for AlphaZero. By default 1, or with ray one for each CPU of the cluster."""
    planes: Literal["plain", "derived"] | None = None
    """What the network reads: the plain observation, or by default the derived planes."""
    init: Init | None = None
    """Start from the weights of a run folder, a model file or pretrained. By default scratch."""


@dataclasses.dataclass(frozen=True)
class Plan:
    """A `TrainConfig` with everything decided."""

    game: Game
    settings: ResolvedPpo | ResolvedAlphaZero
    algo: str
    minutes: float | None = None
    steps: int | None = None
    seed: int = 0
    device: str = "cpu"
    threads: int = 1
    eval_games: int | None = None
    curve_games: int | None = None
    """None, for either, is as many as fit."""
    checkpoint_seconds: float = 30.0
    ray: str | None = None
    workers: int | None = None
    planes: Planes = "derived"
    init: str | None = None

    def share_done(self, steps: int, seconds: float) -> float:
        """The share of whichever budget is further spent."""
        of_steps = steps / self.steps if self.steps else 0.0
        of_time = seconds / (60 * self.minutes) if self.minutes else 0.0
        return min(max(of_steps, of_time), 1.0)

    @property
    def baselines_used(self) -> list[str]:
        """Those that it trains against or imitates, with any options."""
        return [name for name in BASELINES if name in self.settings.agents_used]

    def to_dict(self) -> dict[str, Any]:
        values = _given(
            dataclasses.replace(self, ray=None, workers=None if self.ray else self.workers)
        )
        values["game"] = self.game.spec
        own = values[self.algo] = values.pop("settings")
        # Where the later settings change nothing, a release without them can read the file.
        if self.planes == Plan.planes:
            del values["planes"]
        for name in own.keys() & _TUNED_FOR_LINES if own["network"] != "lines" else ():
            if own[name] == getattr(type(self.settings), name):
                del own[name]
        return values

    def identity(self) -> dict[str, Any]:
        """The settings that a resumed run must keep."""
        tuning = {f"{self.algo}.{name}": value for name, value in vars(self.settings).items()}
        own = {name: getattr(self, name) for name in ("algo", "seed", "planes", "init")}
        return {"game": self.game.spec, **own, **tuning}


def resolve(config: TrainConfig) -> tuple[Plan, RunFolder]:
    """The plan and its folder. Arguments win over the config file, and that over a stored run."""
    values = given_values(config)
    if "config" in values:
        values = merge(_from_file(values["config"]), values)
    out, resume, _ = (values.pop(name, None) for name in ("out", "resume", "config"))
    if resume is None:
        plan = plan_for(values)
        return plan, RunFolder.new(out, plan.game.name)
    folder = RunFolder.existing(resume)
    RunFolder.chosen(out, resume)
    before = stored_plan(folder)
    if values.get("algo", before.algo) != before.algo:
        raise InputError(f"this run has algo {before.algo}, not {values['algo']}")
    stored = _from_file(folder.settings)
    if "ray" in values:
        stored.pop("workers", None)  # Those were this machine's.
    plan = plan_for(merge(stored, values), has_begun=True)
    check_same_run(before.identity(), plan, takes_any_class=True)
    return plan, folder


def stored_plan(folder: RunFolder) -> Plan:
    return plan_for(_from_file(folder.settings), has_begun=True)


def check_same_run(identity: dict[str, Any], plan: Plan, takes_any_class: bool = False) -> None:
    """`takes_any_class` is for a caller who will know a user's network by what it computes."""
    for name, value in plan.identity().items():
        if takes_any_class and names_code(value) and names_code(identity.get(name)):
            continue
        if not _is_same(identity.get(name, value), value):
            before, now = (in_words(each) for each in (identity[name], value))
            raise InputError(
                f"this run has {name} {before}, not {now}: a resumed run can change only "
                "minutes, steps, device, threads, workers, eval_games, curve_games and "
                "checkpoint_seconds"
            )


def _is_same(before: Any, now: Any) -> bool:
    if isinstance(before, list | tuple) and isinstance(now, list | tuple):
        return len(before) == len(now) and all(map(_is_same, before, now))
    return is_same_code(before, now) if names_code(before) and names_code(now) else before == now


def in_words(value: Any) -> str:
    """A setting's value in a message or a table."""
    if isinstance(value, list | tuple):
        return "+".join(value)
    return "unset" if value is None else str(value)


def given_values(config: TrainConfig) -> dict[str, Any]:
    if not isinstance(config, TrainConfig):
        raise InputError(f"training takes a TrainConfig, not a {type(config).__name__}")
    fields = dataclasses.fields(TrainConfig)
    return checked_values({field.name: getattr(config, field.name) for field in fields})


def checked_values(values: dict[str, Any]) -> dict[str, Any]:
    if isinstance(values.get("game"), Game):
        values = values | {"game": values["game"].spec}
    return _given(build_options(TrainConfig, values, "training"))


def _given(settings: Any) -> dict[str, Any]:
    return {
        name: _given(value) if dataclasses.is_dataclass(value) else value
        for name, value in vars(settings).items()
        if value is not None
    }


def _from_file(path: Path) -> dict[str, Any]:
    values, grid = read_settings(path)
    if grid is not None:
        raise InputError(f"{path} has a [sweep] table, so give it to osotrio sweep")
    return values


def read_settings(path: Path) -> tuple[dict[str, Any], Any]:
    """A config file's settings, and its sweep table if it has one."""
    values, version = read_config(path.expanduser())
    grid = values.pop("sweep", None)
    try:
        if "config" in values:
            raise InputError("one config file cannot name another")
        if "ray" in values:
            raise InputError("no file makes osotrio join a cluster, so give --ray yourself")
        for name in values:
            headings = [f"[{algo}]" for algo in algos_with(name)]
            if headings:
                raise InputError(f"{name} belongs under a {' or '.join(headings)} heading")
        return upgraded(checked_values(values), version), grid
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def upgraded(values: dict[str, Any], version: int) -> dict[str, Any]:
    """Settings from a file of this format version, in today's words."""
    if version == 1 and (opponents := values["ppo"].get("opponents")):
        values["ppo"]["opponents"] = tuple(map(first_meaning, opponents))
    return values


def algos_with(setting: str) -> list[str]:
    return [algo for algo, (settings, _) in _ALGOS.items() if setting in vars(settings())]


def merge(base: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
    """`base` with overrides. A budget replaces a whole one, or steps would still race the clock."""
    if any(name in overrides for name in BUDGET):
        base = {name: value for name, value in base.items() if name not in BUDGET}
    return base | overrides | {algo: _merge_method(base[algo], overrides[algo]) for algo in _ALGOS}


def _merge_method(base: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
    """A method's settings. Another network does not inherit the sizes of the one it replaces."""
    networks = [each["network"] for each in (base, overrides) if "network" in each]
    if len(networks) == 2 and not _is_same(*networks):
        base = {name: value for name, value in base.items() if name not in ("width", "layers")}
    return base | overrides


def plan_for(values: dict[str, Any], has_begun: bool = False) -> Plan:
    """Decide what is left out. A run that has begun no longer needs the model it began from."""
    game = make_game(values.get("game", "otrio"))
    minutes = None if "steps" in values else tuned(game).get("minutes", _DEFAULT_MINUTES)
    decided: dict[str, Any] = {"algo": "ppo", "minutes": minutes, **values, "game": game}
    given, algo = {name: decided.pop(name) for name in _ALGOS}, decided["algo"]
    for other in given.keys() - {algo}:
        for name in given[other]:
            raise InputError(f"{other}.{name} is a setting for algo {other}, not for {algo}")
    if "ray" in values and algo != "alphazero":
        raise InputError("ray is for algo alphazero; PPO uses a cluster only in osotrio sweep")
    if values.get("workers", 1) > 1 and algo != "alphazero":
        raise InputError("workers are for algo alphazero; PPO uses more cores in osotrio sweep")
    if (init := decided.pop("init", None)) and (init := lasting_init(init)) != SCRATCH:
        decided["init"] = init
        if not has_begun:
            planes, settings = defaults_from(init, game, algo, given[algo])
            decided, given[algo] = {"planes": planes} | decided, settings | given[algo]
    _, resolve_settings = _ALGOS[algo]
    return Plan(**decided, settings=resolve_settings(given[algo], game))
