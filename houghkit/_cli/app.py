"""The frame of a command: version, errors, exit statuses and the notice of compilation."""

import gc
import io
import os
import signal
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from .. import __version__
from .._support.errors import describe, memory_errors
from .._support.rows import Format, printable

EXIT_FAILED = 1
EXIT_USAGE = 2
EXIT_OTHER = 3

FormatOption = Annotated[Format, typer.Option("--format", case_sensitive=False, help="Row format.")]
OverwriteOption = Annotated[
    bool,
    typer.Option("--overwrite", help="Replace files that are edited, or not from these inputs."),
]


class _Failed(SystemExit):
    """A command's own exit with `EXIT_FAILED`."""


def say(message: str) -> None:
    """Print a message to standard error. Where that is full or closed, the work goes on."""
    with suppress(OSError):
        print("\n".join(map(printable, message.splitlines())), file=sys.stderr, flush=True)


@contextmanager
def usage_errors(*kinds: type[Exception]) -> Iterator[None]:
    """Treat these errors, by default ValueError and OSError, as wrong usage (exit status 2)."""
    try:
        yield
    except kinds or (ValueError, OSError) as error:  # noqa: B030
        say(f"error: {describe(error)}")
        raise typer.Exit(EXIT_USAGE) from None


def make_app(name: str, summary: str, *commands: Callable[..., None]) -> typer.Typer:
    """Make the program `name`. Each command's docstring is its help, and ends in an example."""
    # Plain help: it answers sooner, and "[0/90]s" is not taken for markup.
    app = typer.Typer(
        name=name,
        help=summary,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )

    def show_version(asked: bool) -> None:
        if asked:
            print(f"{name} (houghkit) {__version__}", flush=True)
            raise typer.Exit

    @app.callback()
    def options(
        version: bool = typer.Option(
            False, "--version", callback=show_version, is_eager=True, help="Show the version."
        ),
    ) -> None:
        pass

    for command in commands:
        app.command()(_answering_errors(command))
    return app


def run(app: typer.Typer) -> None:
    """Run a program from its entry point."""
    # The decoders' own complaints would only repeat ours.
    os.environ.setdefault("OPENCV_LOG_LEVEL", "OFF")
    warnings.filterwarnings("ignore", module=r"PIL\.")
    # A scheduler's request to stop must remove the drafts, as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if sys.stderr is None:
        sys.stderr = Path(os.devnull).open("w")  # noqa: SIM115
    if sys.stdout is None:
        say("error: standard output is closed")
        sys.exit(EXIT_OTHER)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Windows would write a file or a pipe in its code page, which lacks most names.
        encoding = None if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
    # Importing numba makes many lasting objects: sweeping them, at exit too, costs 0.3 s.
    gc.set_threshold(100_000, 50, 50)
    try:
        app(prog_name=app.info.name)
    except SystemExit as stop:  # Typer's own 1 is for an abort or a closed pipe.
        if isinstance(stop, _Failed) or stop.code in (None, 0, EXIT_USAGE):
            raise
        sys.exit(EXIT_OTHER)
    except KeyboardInterrupt:
        sys.exit(EXIT_OTHER)
    except OSError as error:  # from writing the help, the version or a complaint of usage
        say(f"error: {describe(error)}")
        sys.exit(EXIT_OTHER)
    except Exception:  # Python would exit with 1, which says that a ply has failed.
        say(traceback.format_exc())
        sys.exit(EXIT_OTHER)
    finally:
        _flush_streams()
        gc.freeze()


def _flush_streams() -> None:
    """Drop what cannot be written, or Python would meet the same closed pipe or full disk again."""
    for stream in sys.stdout, sys.stderr:
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _answering_errors(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def guarded(*args: Any, **kwargs: Any) -> None:
        try:
            with _compilation_notice(), memory_errors():
                return command(*args, **kwargs)
        except typer.Exit as stop:
            raise (_Failed(EXIT_FAILED) if stop.exit_code == EXIT_FAILED else stop) from None
        except BrokenPipeError:
            pass
        except KeyboardInterrupt:
            say("interrupted")
        except (ValueError, OSError, ImportError, MemoryError, EOFError) as error:
            say(f"error: {describe(error)}")
        raise typer.Exit(EXIT_OTHER)

    return guarded


@contextmanager
def _compilation_notice() -> Iterator[None]:
    from numba.core import event

    class Notice(event.Listener):
        given = False

        def on_start(self, _: Any) -> None:
            if not self.given:
                self.given = True
                say("compiling kernels for this machine; later runs start faster")

        def on_end(self, _: Any) -> None:
            pass

    with event.install_listener("numba:compile", Notice()):
        yield
