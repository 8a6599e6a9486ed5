"""The directives that write the reference's commands and settings from their dataclasses."""

import dataclasses
import importlib
import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.pycode import ModuleAnalyzer
from sphinx.util.docutils import SphinxDirective
from tyro.conf import Positional

from osotrio.agents.networks.shipped import PRETRAINED_SIMULATIONS
from osotrio.train.cli.main import COMMANDS
from osotrio.train.trainer.config import METHODS, TrainConfig, in_words
from osotrio.train.trainer.plan import make_plan

GAMES = (*PRETRAINED_SIMULATIONS, "oso:claims=manual", "oso:reward=points")


class Settings(SphinxDirective):
    """A method's settings, or without one those of any run."""

    optional_arguments = 1

    def run(self) -> list[nodes.Node]:
        algo = next(iter(self.arguments), None)
        plans = {game: make_plan({"game": game, "algo": algo or "ppo"}) for game in GAMES}
        cls, rows = METHODS[algo] if algo else TrainConfig, []
        for name in (field.name for field in dataclasses.fields(cls) if field.name not in METHODS):
            games = defaultdict(list)
            for game, plan in plans.items():
                value = getattr(plan.settings if algo else plan, name)
                games[in_words("otrio" if name == "game" else value)].append(game)
            rows.append((f"`{name}`", _by_game(games), _help(cls, name)))
        return self.parse_text_to_nodes(_table(("setting", "default", "meaning"), rows))


class Commands(SphinxDirective):
    def run(self) -> list[nodes.Node]:
        sections = []
        for command in COMMANDS:
            module = importlib.import_module(f"osotrio.train.cli.{command}_command")
            cls = getattr(module, f"{command.title()}Arguments")
            own = [
                each for each in dataclasses.fields(cls) if _owner(cls, each.name) != TrainConfig
            ]
            rows = [(_flag(each), _default(each.default), _help(cls, each.name)) for each in own]
            more = "It also takes [every setting](settings.md)." * issubclass(cls, TrainConfig)
            table = _table(("flag", "default", "meaning"), rows)
            sections.append(f"## osotrio {command}\n\n{cls.__doc__} {more}\n\n{table}\n\n")
        return self.parse_text_to_nodes("".join(sections), allow_section_headings=True)


def _by_game(games: dict[str, list[str]]) -> str:
    """Otrio's value, and then the others with their games."""
    lines: list[str] = []
    for value, specs in games.items():
        whole = ["oso"] if {each for each in GAMES if each.startswith("oso")} <= {*specs} else []
        named = [f"`{each}`" for each in specs if each[:3] not in whole]
        lines.append(f"{value} in {', '.join(named + ['OSO'] * len(whole))}" if lines else value)
    return "<br>".join(lines)


def _owner(cls: type, name: str) -> type:
    return next(each for each in cls.__mro__ if name in vars(each).get("__annotations__", ()))


def _help(cls: type, name: str) -> str:
    owner = _owner(cls, name)
    if (
        lines := ModuleAnalyzer.for_module(owner.__module__)
        .find_attr_docs()
        .get((owner.__name__, name))
    ):
        return re.sub(r"--[a-z-]+|\[\w+\]", r"`\g<0>`", " ".join(lines))
    return str(owner.__annotations__[name].__metadata__[0].help)


def _flag(field: dataclasses.Field[Any]) -> str:
    is_positional = Positional in getattr(field.type, "__metadata__", ())
    return f"`{field.name.upper()}`" if is_positional else f"`--{field.name.replace('_', '-')}`"


def _default(value: object) -> str:
    return "" if value is False or value in (None, (), "", dataclasses.MISSING) else str(value)


def _table(columns: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    return "\n".join(f"|{'|'.join(row)}|" for row in (columns, ("---",) * len(columns), *rows))


def setup(app: Sphinx) -> None:
    app.add_directive("settings", Settings)
    app.add_directive("commands", Commands)
