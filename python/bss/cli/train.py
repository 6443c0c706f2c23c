# SPDX-License-Identifier: GPL-3.0-or-later
"""gr_bss train: teach the back-propagation network, and save its weights."""

import argparse
from typing import Any

import numpy as np

from .. import _core, ais
from ..network import TrainedNetwork, collisions, train_network, yardstick
from ..outputs import whole_files
from ..recordings import Recording, open_recording
from .console import add_force_argument, add_json_argument, print_json, printable, progress
from .inputs import add_reading_arguments, open_inputs

AIS_RATE = 5 * ais.BIT_RATE
AIS_RATES = (2 * ais.BIT_RATE, 10 * ais.BIT_RATE)
AIS_MIXTURES, MOST_AIS_MIXTURES = 4000, 20_000
SCORED_COLLISIONS = 200
# Examples are drawn where the power is, so more samples are read than will be drawn.
SAMPLES_FOR_EACH_EXAMPLE = 2
LEAST_RECORDED_SAMPLES, MOST_RECORDED_VALUES = 1 << 20, 1 << 26
EXCERPTS = 100  # they split evenly as 70/15/15


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "inputs",
        nargs="*",
        metavar="MIXTURE",
        help="a recording to learn from; by default, simulated pairs of AIS bursts on one antenna,"
        f" at --rate or {AIS_RATE} S/s, of which the network learns to give the stronger",
    )
    add("--truth", nargs="+", metavar="SOURCES", help="a recording of the sources in MIXTURE")
    add("-o", "--output", required=True, metavar="WEIGHTS")
    add("--mixtures", type=int, metavar="N", help=f"AIS pairs to simulate ({AIS_MIXTURES})")
    add("--score", type=int, metavar="N", help=f"fresh AIS pairs to decode ({SCORED_COLLISIONS})")
    add_json_argument(parser)
    add_force_argument(parser)
    group = parser.add_argument_group("the network and its training")
    for name, option in _core.trainer_options().items():
        if option["kind"] == "choice":
            choices = option["text"].split("|")
            group.add_argument(
                f"--{name}", choices=choices, help=f"{option['help']} ({choices[0]})"
            )
        elif name != "rate":
            text = f"{option['help']} ({option['preset']:g})"
            group.add_argument(f"--{name}", type=float, metavar="N", help=text)
    add_reading_arguments(parser)


def within(flag: str, value: Any, default: int, least: int, most: int) -> Any:
    if value is not None and not least <= value <= most:
        raise ValueError(f"{flag} must be from {least} to {most}, not {value:g}")
    return default if value is None else value


def train(mixtures: np.ndarray, targets: np.ndarray, options: dict[str, Any]) -> TrainedNetwork:
    with progress(0, "epoch") as advance:
        return train_network(mixtures, targets, lambda: advance(1), **options)


def learn_collisions(args: argparse.Namespace, options: dict[str, Any]) -> dict[str, Any]:
    rate = within("for AIS, --rate", args.rate, AIS_RATE, *AIS_RATES)
    count = within("--mixtures", args.mixtures, AIS_MIXTURES, 3, MOST_AIS_MIXTURES)
    scored = within("--score", args.score, SCORED_COLLISIONS, 0, MOST_AIS_MIXTURES)
    rng = np.random.default_rng(int(within("--seed", args.seed, 0, 0, 2**32 - 1)))
    with whole_files([args.output], args.force) as (draft,):
        network = train(*collisions.training_set(rng, rate, count), options | {"rate": rate})
        draft.write_bytes(network.weights)
        decoded = yardstick.decoded_shares(draft, rate, rng, scored) if scored else {}
    return vars(network) | {"rate": rate, "decoded": decoded}


def excerpts(recording: Recording, most: int) -> np.ndarray:
    """All of it; or else `most` samples spread evenly over it, as mixtures x channels x samples."""
    if recording.samples <= most:
        return recording.read()
    length = most // EXCERPTS
    taken: np.ndarray = np.empty((EXCERPTS, recording.channels, length), recording.dtype)
    for index, excerpt in enumerate(taken):
        recording.read_into(index * recording.samples // EXCERPTS, excerpt)
    return taken


def learn_recording(args: argparse.Namespace, options: dict[str, Any]) -> dict[str, Any]:
    if args.mixtures is not None or args.score is not None:
        raise ValueError("--mixtures and --score are for simulated AIS, not for a recording")
    mixture = open_inputs(args)
    truth = open_recording(args.truth, format=args.format, iq=args.iq)
    if mixture.samples != truth.samples:
        raise ValueError(f"the mixture has {mixture.samples} samples, its truth {truth.samples}")
    examples = options["examples"] or _core.trainer_options()["examples"]["preset"]
    fitting = MOST_RECORDED_VALUES // (mixture.channels + truth.channels)
    most = int(min(max(SAMPLES_FOR_EACH_EXAMPLE * examples, LEAST_RECORDED_SAMPLES), fitting))
    with whole_files([args.output], args.force, mixture.paths + truth.paths) as (draft,):
        mixtures, targets = excerpts(mixture, most), excerpts(truth, most)
        network = train(mixtures, targets, options | {"rate": mixture.rate})
        draft.write_bytes(network.weights)
    return vars(network) | {"rate": mixture.rate}


def run(args: argparse.Namespace) -> None:
    if bool(args.inputs) != bool(args.truth):
        raise ValueError("a MIXTURE and its --truth go together")
    options = {name: getattr(args, name) for name in _core.trainer_options()}
    result = (learn_recording if args.inputs else learn_collisions)(args, options)
    if args.json:
        return print_json(result | {"weights": args.output})
    print(
        f"{printable(args.output)}: kept epoch {result['best_epoch']} of"
        f" {len(result['validation_db'])}; error {result['test_db']:.1f} dB on unseen mixtures"
    )
    for name, share in result.get("decoded", {}).items():
        print(
            f"of fresh pairs {yardstick.RATIO_DB} dB apart, a {name} filter decodes the stronger in"
            f" {share['with']:.0%} with the network, {share['without']:.0%} without"
        )
