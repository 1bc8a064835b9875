"""report."""

from pathlib import Path

from spatial_memory.cli.options import AddParser, Arguments, command
from spatial_memory.cli.output import show


def register(add_parser: AddParser) -> None:
    parser = command(add_parser, "report", report)
    parser.add_argument("folder", type=Path, metavar="DIR", help="the folder of a run, an evaluation or a study")


def report(arguments: Arguments) -> None:
    """Rebuild report.html and its tables from a folder's records, with no model call."""
    from spatial_memory.report import write_report

    show(write_report(arguments.folder))
