"""The options that commands share."""

import argparse
import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

if TYPE_CHECKING:
    from spatial_memory.settings import Options

AddParser = Callable[..., argparse.ArgumentParser]
Arguments = argparse.Namespace

BANK_HELP = "a SQLite file or a postgresql:// URL"
DATA_HELP = "a file of questions, or a benchmark's name with an optional local copy: omni3d, omni3d:PATH"


def command(add_parser: AddParser, name: str, action: Callable[[Arguments], None]) -> argparse.ArgumentParser:
    """The action's docstring is the command's help."""
    parser = add_parser(name, help=action.__doc__, description=action.__doc__, allow_abbrev=False)
    parser.set_defaults(command=action)
    return parser


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON, and nothing else, on standard output")


def add_embedder(parser: "argparse._ActionsContainer") -> None:
    parser.add_argument("--embedder", metavar="NAME", help="default: the bank's, or onnx/Xenova/all-MiniLM-L6-v2")
    parser.add_argument("--embedder-url", metavar="URL", help="the embedder's server")


def add_solver(parser: argparse.ArgumentParser) -> None:
    add = (group := parser.add_argument_group("the model")).add_argument
    add("--model", metavar="M", help="PROVIDER/NAME: vllm, sglang, llamacpp, ollama, openai, gemini, openrouter or hf")
    add("--base-url", metavar="URL", help="the model's server")
    add("--prompt", type=Path, metavar="FILE", help="your own instructions, for both arms")
    add("--thinking", nargs="?", const="on", choices=["on", "off"], help="default: as the model does")
    add("--no-thinking", dest="thinking", action="store_const", const="off", help="the same as --thinking off")
    add("--max-tokens", type=positive, metavar="N", help="the cap on a reply")
    add("--temperature", type=float, metavar="T", help="default: 0")
    add("--points", choices=["xy_unit", "xy_100", "xy_1000", "yx_1000", "xy_pixel"], help="default: by model family")
    add("--timeout", type=float, metavar="SECONDS", help="how long to wait for one reply before asking again")
    add_embedder(group)
    add = parser.add_argument_group("the method").add_argument
    add("--method", metavar="NAME", help="lift (the default), sma, memrl-gt, memrl-r, memp, rag or none")
    add("--set", action="append", type=_setting, metavar="NAME=VALUE", help="a setting of the method, such as k=5")
    add("--image-embedder", metavar="NAME", help="let recall compare images too, as with hf/facebook/dinov2-small")
    tactics = "the tactics that lift may use, or none; default: all but grid and zoom"
    add("--tactics", type=names, metavar="A,B", help=tactics)


def add_reflector(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the reflector").add_argument
    add("--reflector", metavar="M", help="the model that writes the cards; default: the solver")
    add("--reflector-url", metavar="URL", help="default: --base-url, if the provider is the same")


def add_labelled_run(parser: argparse.ArgumentParser) -> None:
    """For the commands that put labelled questions to a model."""
    add_solver(parser)
    add_reflector(parser)
    add = parser.add_argument_group("the run").add_argument
    add("--passes", type=positive, metavar="N", help="passes over the questions; default: the method's")
    add("--lag", type=positive, metavar="N", help="step i sees the bank as of step i - N; 1 is fully sequential")
    add("--seed", type=int, metavar="N", help="default: 0")
    add("--limit", type=positive, metavar="N", help="use a seeded sample of N rows")
    add("--protocol", choices=["default", "paper"], help="paper: its method, splits, scorers, sampling and embedder")
    add("--verifier", metavar="FILE.py:FUNCTION", help="your own function from a problem and a reply to a reward")
    add("--judge", metavar="M", help="a model that grades free text")
    add("--judge-url", metavar="URL", help="default: --base-url, if the provider is the same")
    add_spending(parser)
    add_json(parser)


def add_spending(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("spending").add_argument
    add("--concurrency", type=positive, metavar="N", help="calls in flight for each model; never changes the result")
    add("--budget", type=positive, metavar="N", help="the most model calls")
    add("--max-cost", type=float, metavar="DOLLARS", help="the most to spend; needs --price")
    add("--price", metavar="IN,OUT", help="dollars for a million input and output tokens")
    add("--reflector-price", metavar="IN,OUT", help="the same for the reflector and the judge; default: --price")
    add("--dry-run", action="store_true", help="check the data and estimate the cost, with no model call")


def options_of(arguments: Arguments) -> "Options":
    from spatial_memory.settings import Options
    from spatial_memory.values import InputError

    given = {name: value for name, value in vars(arguments).items() if value is not None}
    options = {name: value for name, value in given.items() if name in Options.__annotations__}
    if "thinking" in given:
        options["thinking"] = given["thinking"] == "on"
    if "set" in given:
        options["method_settings"] = dict(given["set"])
    if "prompt" in given:
        try:
            options["prompt"] = given["prompt"].read_text(encoding="utf-8-sig").strip()
        except UnicodeDecodeError:
            raise InputError(f"{given['prompt']} is not UTF-8 text. Save it as UTF-8.") from None
    return cast("Options", options)


def _setting(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=VALUE")
    try:
        return name.replace("-", "_"), json.loads(value)
    except ValueError:
        return name.replace("-", "_"), value


def names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip() not in ("", "none")]
