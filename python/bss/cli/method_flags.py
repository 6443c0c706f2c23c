# SPDX-License-Identifier: GPL-3.0-or-later
"""--method, and a flag for each option that the core's methods describe."""

import argparse
from typing import Any

from .. import _core
from ..reports import Option

PREFIX = "option:"
# Flags that a person at a terminal wants on, and a program must ask for.
ON_IN_THE_COMMAND = {"describe"}


def add_method_arguments(parser: argparse.ArgumentParser) -> None:
    """Call this last: an option whose name is taken already gets its method's name in front."""
    methods = _core.methods()
    parser.add_argument(
        "--method",
        default="auto",
        choices=methods,
        metavar="NAME",
        help="auto unless given; the methods follow",
    )
    owners: dict[str, list[str]] = {}
    for method, description in methods.items():
        for name in description["options"]:
            owners.setdefault(name, []).append(method)
    flags: dict[str, str] = {}
    for method, description in methods.items():
        shared = [flags[name] for name in description["options"] if name in flags]
        about = description["summary"] + (f" (also takes {', '.join(shared)})" if shared else "")
        group = parser.add_argument_group(f"--method {method}", about.replace("%", "%%"))
        for name, option in description["options"].items():
            if name not in flags:
                # One flag serves methods whose ranges and defaults may differ.
                same = all(methods[other]["options"][name] == option for other in owners[name])
                settings = _settings(name, option, same)
                try:
                    action = group.add_argument(_flag(name), **settings)
                except argparse.ArgumentError:
                    action = group.add_argument(_flag(f"{method}_{name}"), **settings)
                flags[name] = action.option_strings[0]


def method_options(args: argparse.Namespace) -> dict[str, Any]:
    """The options that were given, for the core to check."""
    methods = _core.methods()
    options: dict[str, Any] = dict.fromkeys(
        ON_IN_THE_COMMAND & methods[args.method]["options"].keys(), True
    )
    for key, value in vars(args).items():
        name = key.removeprefix(PREFIX)
        if name == key or value is None:
            continue
        option = methods[args.method]["options"].get(name)
        if option is None:
            owners = " or ".join(method for method in methods if name in methods[method]["options"])
            raise ValueError(f"{_flag(name)} needs --method {owners}")
        try:
            options[name] = value if option["kind"] in ("choice", "text") else float(value)
        except ValueError:
            raise ValueError(f"{_flag(name)} must be a number, not '{value}'") from None
    return options


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _settings(name: str, option: Option, show_default: bool) -> dict[str, Any]:
    settings: dict[str, Any] = {"dest": PREFIX + name}
    default = f"{option['preset']:g}"
    if option["kind"] == "flag":
        settings["action"] = argparse.BooleanOptionalAction
        default = "on" if option["preset"] or name in ON_IN_THE_COMMAND else "off"
    elif option["kind"] == "choice":
        settings["metavar"] = "{" + option["text"].replace("|", ",") + "}"
        default = option["text"].split("|")[0]
    elif option["kind"] == "text":
        settings["metavar"], default = name.upper(), option["text"]
    else:
        settings["metavar"] = "N" if option["kind"] == "integer" else "X"
    help = (option["help"] or "") + (f" (default {default})" if default and show_default else "")
    return settings | {"help": help.replace("%", "%%")}
