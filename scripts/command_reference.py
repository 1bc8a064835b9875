"""Writes docs/commands.md from the parser: python -m scripts.command_reference"""

import argparse
from collections import Counter
from pathlib import Path

from spatial_memory.cli import build_parser

PAGE = Path(__file__).parents[1] / "docs" / "commands.md"


def commands(parser):
    choosers = [action for action in parser._actions if isinstance(action, argparse._SubParsersAction)]
    if not choosers:
        yield parser
    for chooser in choosers:
        for child in chooser.choices.values():
            yield from commands(child)


def table(actions):
    rows = []
    for action in actions:
        value = action.metavar or (" or ".join(action.choices) if action.choices else action.dest.upper())
        name = " ".join([*action.option_strings, *([value] if action.nargs != 0 else [])])
        rows.append(f"| `{name}` | {(action.help or '') % vars(action)} |".replace("<image>", "`<image>`"))
    return "\n".join(["| Argument | Meaning |", "|---|---|", *rows]) if rows else ""


def groups(parser):
    return [(group.title, table(group._group_actions)) for group in parser._action_groups[2:]]


def page():
    parsers = list(commands(build_parser()))
    shared = [group for group, uses in Counter(g for parser in parsers for g in groups(parser)).items() if uses > 1]
    parts = ["# Commands", "Generated from the help text by `python -m scripts.command_reference`."]
    for parser in parsers:
        elsewhere = [g for g in parser._action_groups[2:] if (g.title, table(g._group_actions)) in shared]
        own = [a for a in parser._actions[1:] if not any(a in group._group_actions for group in elsewhere)]
        links = ", ".join(f"[{group.title}](#options-for-{group.title.replace(' ', '-')})" for group in elsewhere)
        parts += [f"## {parser.prog}", parser.description, table(own), links and f"Also the options for {links}."]
    for title, rows in shared:
        parts += [f"## Options for {title}", rows]
    return "\n\n".join(filter(None, parts)) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
