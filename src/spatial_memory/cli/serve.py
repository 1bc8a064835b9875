"""serve."""

import os

from spatial_memory.cli.options import (
    BANK_HELP,
    AddParser,
    Arguments,
    add_reflector,
    add_solver,
    command,
    options_of,
    positive,
)
from spatial_memory.cli.output import tell


def register(add_parser: AddParser) -> None:
    parser = command(add_parser, "serve", serve)
    parser.add_argument("--bank", metavar="BANK", required=True, help=BANK_HELP)
    add = parser.add_argument_group("the gateway").add_argument
    add("--port", type=int, metavar="P", help="default: 8100")
    add("--host", metavar="ADDRESS", help="default: 127.0.0.1; any that is not loopback needs an API key")
    add("--api-key", metavar="KEY", help="the key that clients must send; default: SMA_API_KEY, which `ps` cannot show")
    add("--allow-host", action="append", metavar="NAME", help="a name that clients reach the gateway by")
    add("--data-urls-only", action="store_true", help="do not pass http(s) image URLs on to the model's server")
    add("--max-requests", type=positive, metavar="N", help="in flight at once, after which 429; default: 512")
    add("--concurrency", type=positive, metavar="N", help="model calls in flight for /v1/ask; a quarter more for cards")
    add = parser.add_argument_group("learning in production").add_argument
    add("--learn", action="store_true", help="take feedback and write cards; without it the bank is read-only")
    add("--control", type=float, metavar="SHARE", help="of questions that get no memory; default: 0.05")
    add(
        "--explore",
        type=float,
        metavar="SHARE",
        help="of questions on which lift may try what is unproven; default: 0.25",
    )
    add("--keep-days", type=float, metavar="DAYS", help="how long an answer waits for feedback; default: 7")
    add_solver(parser)
    add_reflector(parser)


def serve(arguments: Arguments) -> None:
    """Put the bank's memory in front of a model, behind OpenAI's chat protocol."""
    from pydantic import ValidationError

    from spatial_memory.bank import Bank
    from spatial_memory.serve import app
    from spatial_memory.serve.config import KEY_VARIABLE, Config
    from spatial_memory.settings import resolve
    from spatial_memory.values.errors import InputError, explain

    given = vars(arguments) | {"api_key": (arguments.api_key or os.environ.get(KEY_VARIABLE, "")).strip() or None}
    try:
        config = Config.model_validate({name: given[name] for name in Config.model_fields if given[name] is not None})
    except ValidationError as error:
        raise InputError(explain(error)) from None
    setup = resolve(arguments.model, options_of(arguments), Bank.recorded(arguments.bank))
    with Bank.open(arguments.bank, create=config.learn) as bank:
        about = f"{setup.settings.model} with {bank.store.location} ({'learning' if config.learn else 'read-only'})"
        app.serve(bank, setup, config, lambda url: tell(f"Serving {about} at {url}/v1\nBrowse the bank at {url}/"))
