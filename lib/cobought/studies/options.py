"""The options of `study`."""

from typing import Literal

from cobought.pipeline.option_types import OptionGroup, Options


class StudyOptions(Options):
    """Selects a simulation, and sets its parameters."""

    name: Literal["all", "coin-toss", "bias-variance", "discriminant"] = OptionGroup.JOB.define(
        "all", "The study to run."
    )
    seed: int = OptionGroup.JOB.define(0, "The seed of the simulations.", "N", ge=0)
    repeats: int = OptionGroup.JOB.define(
        60, "Bias-variance: the number of samples drawn for each setting.", "N", ge=2
    )
    rule_length: int | None = OptionGroup.JOB.define(
        None,
        "Coin toss: compute the number of baskets that a rule of this many conditions needs.",
        "N",
        ge=1,
        le=25,
    )
    strength: float = OptionGroup.JOB.define(
        0.6, "Coin toss: that rule's true confidence.", "FRACTION", ge=0.51, lt=1
    )
    item_share: float = OptionGroup.JOB.define(
        0.5,
        "Coin toss: the fraction of baskets that meet each of its conditions.",
        "FRACTION",
        gt=0,
        lt=1,
    )
    certainty: float = OptionGroup.JOB.define(
        0.95,
        "Coin toss: the required probability of the correct decision.",
        "FRACTION",
        gt=0.5,
        le=0.9999,
    )
