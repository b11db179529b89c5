"""The commands, and their messages. Each imports what it needs when it runs, so help is instant."""

import logging
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from graphhc.cli import applying, torchrun, training
from graphhc.errors import InputError

logger = logging.getLogger("graphhc")

app = typer.Typer(
    help="Hierarchical multi-label text classification.\n\n"
    "With no command, `run` is meant: `graphhc` alone trains and scores the default model, and "
    "`graphhc --dataset NAME [--model NAME] [--config FILE] [--data-dir DIR] [--seed N] "
    "[--out DIR]` does so on another benchmark.",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in (
    training.run,
    training.train,
    applying.predict,
    applying.evaluate,
    applying.explain,
    applying.report,
    training.compare,
    training.datasets,
    training.models,
):
    app.command()(command)


def run(arguments: list[str]) -> int:
    """Run a command, and return its exit status: 2 for a mistake, which gets one line."""
    with _messages_on_standard_error():
        try:
            status = _dispatch(arguments)
            sys.stdout.flush()
            return status
        except typer.TyperException as error:
            logger.error(error.format_message())
        except InputError as error:
            logger.error(error)
        except MemoryError:
            logger.error("out of memory; try fewer texts or labels, --max-words, or another model")
        except OSError as error:
            if error.filename is None:  # standard output may be at fault: never flush it again
                sys.stdout = open(os.devnull, "w")  # noqa: SIM115
            if isinstance(error, BrokenPipeError):
                return 1
            place = "" if error.filename is None else f"{error.filename}: "
            logger.error("%s%s", place, error.strerror or error)
    return 2


def _dispatch(arguments: list[str]) -> int:
    if arguments == ["--version"]:
        from graphhc import __version__

        print(f"graphhc {__version__}")
        return 0
    if not arguments or (arguments[0].startswith("-") and arguments[0] not in ("-h", "--help")):
        arguments.insert(0, "run")
    torchrun.check_command(arguments[0])
    return app(arguments, prog_name="graphhc", standalone_mode=False) or 0


class _OneLine(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        from graphhc.experiments.tables import printable

        kind = f"{record.levelname.lower()}: " if record.levelno > logging.INFO else ""
        return kind + printable(record.getMessage())


@contextmanager
def _messages_on_standard_error() -> Iterator[None]:
    """Show notes, warnings and errors a line each, without the source lines that Python adds."""
    handler = logging.StreamHandler()
    handler.setFormatter(_OneLine())
    handler.setLevel(logging.INFO if torchrun.is_first() else logging.ERROR)
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    logger.propagate = False  # or a library that sets up the root logger would double each line
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: logger.warning(message)
            yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(logging.NOTSET)
        logger.propagate = True
