"""report.html and its tables, from a folder's records alone."""

from pathlib import Path

from spatial_memory.report.run_report import write_run_report
from spatial_memory.values import InputError

__all__ = ["write_report"]


def write_report(folder: str | Path) -> Path:
    """Writes report.html and tables/ into the folder of a run, an evaluation or a study. No model is called."""
    folder = Path(folder)
    if (folder / "study.json").exists():
        from spatial_memory.report.study_report import write_study_report

        return write_study_report(folder)
    if (folder / "summary.json").exists():
        return write_run_report(folder)
    if (folder / "run.json").exists():
        raise InputError(f"The run in {folder} has not finished. Run its command again to resume it.")
    raise InputError(f"{folder} is not the folder of a run or a study: it has no summary.json or study.json.")
