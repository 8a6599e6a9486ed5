"""`osotrio train`."""

import dataclasses
from collections.abc import Sequence

from osotrio.train.api import TrainConfig, fit
from osotrio.train.cli.output import only_results, show
from osotrio.train.cli.parsing import Json, Quiet, parse
from osotrio.util.progress import say


@dataclasses.dataclass(frozen=True)
class TrainArguments(TrainConfig):
    """Train an agent by self-play, evaluate it against the baselines, and write a run folder."""

    json: Json = False
    quiet: Quiet = False


def run(arguments: Sequence[str]) -> None:
    given = parse(TrainArguments, "train", arguments)
    with only_results():
        finished = fit(given, quiet=given.quiet)
    show(finished, given.json)
    say(f"The model, results and learning_curve.png are in {finished.folder}")
