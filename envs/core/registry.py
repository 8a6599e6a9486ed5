"""The games that a spec can name."""

import inspect
from typing import Any

from osotrio.envs.core.game import Game
from osotrio.util import InputError, quote
from osotrio.util.errors import UnknownArgumentError, UnknownOptionError
from osotrio.util.options import build_options, join_options, parse_spec

_GAMES: dict[str, Any] = {}


def register_game(game_class: type[Game]) -> None:
    """Let specs name this game. Its constructor takes an instance of its `options_class`."""
    _GAMES[game_class.name] = game_class


def make_game(spec: str, /, **options: Any) -> Game:
    """A game from a spec and options: `make_game("oso", rows=4)`, or `make_game("oso:rows=4")`."""
    name, written = parse_spec(spec, "game")
    if name not in _GAMES:
        raise InputError(f"there is no game {quote(name)}; the games are {', '.join(_GAMES)}")
    game_class = _GAMES[name]
    game: Game = game_class(
        build_options(game_class.options_class, join_options(written, options), name)
    )
    return game


def game_for_env(game: Game | str, options: dict[str, Any], env_class: type) -> Game:
    """The game for an environment's leftover arguments. Errors list the arguments of both."""
    try:
        return make_game(game.spec if isinstance(game, Game) else game, **options)
    except UnknownOptionError as error:
        parameters = inspect.signature(env_class).parameters.values()
        own = ", ".join(each.name for each in parameters if each.kind == each.KEYWORD_ONLY)
        message = f"{error}, and the environment's are {own}"
        if error.option not in options:
            raise InputError(message) from None
        # In Python's own words, which TorchRL looks for.
        words = f"unexpected keyword argument {quote(error.option)}"
        raise UnknownArgumentError(f"{message} ({words})") from None


def as_game(game: Game | str) -> Game:
    return game if isinstance(game, Game) else make_game(game)
