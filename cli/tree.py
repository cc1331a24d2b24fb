"""Compiles many files in worker processes, and reports them in the order given."""

import os
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from ascpy.cli.progress import Progress
from ascpy.cli.workers import Death, Finished, run_tasks
from ascpy.driver import compiling as driver
from ascpy.driver.flags import FlagError


def compile_tree(files: Sequence[Path], request: driver.Request, jobs: int) -> driver.Outcome:
    """Prints each file's messages as soon as those before it are out.

    Even one job runs in a worker, so that a crash reads the same for any number of them.
    """
    paths, tree = driver.distinct(files), driver.Tree(request)
    jobs = jobs or _cores()
    progress = Progress(len(paths))
    early: dict[int, Finished] = {}
    results = run_tasks(
        lambda task: driver.compile_file(paths[task], request), len(paths), jobs, progress.say
    )
    try:
        progress.show(0)
        with closing(results):
            for done, finished in enumerate(results, 1):
                early[finished.task] = finished
                while len(tree.parts) in early:
                    task, result, printed = early.pop(len(tree.parts))
                    tree.add(_crash(paths[task], result) if isinstance(result, Death) else result)
                    progress.say(printed)
                    progress.say("\n".join(tree.messages))
                    tree.messages.clear()
                progress.show(done)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise FlagError(f"cannot run {jobs} jobs: {error.strerror}") from None
    finally:
        progress.erase()
    tree.finish()
    return tree


def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _crash(path: Path, death: Death) -> driver.FileOutcome:
    outcome = driver.FileOutcome(path)
    fix = "to see where, run `python -X faulthandler -m ascpy compile` on it alone"
    outcome.fail(f"{path}: error: the process that compiled this file {death}\nfix: {fix}")
    return outcome
