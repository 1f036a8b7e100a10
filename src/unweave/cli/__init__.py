"""The ``unweave`` command. Its modules import NumPy and the rest only once a command runs."""

import gc
import sys
from collections.abc import Sequence
from typing import Annotated, NoReturn

import typer

from .. import __version__
from .._core.exhaustion import watched
from ..errors import DeviceFull, InputError
from . import decompose, demo, destripe, info, orient, segment, soar, study
from .results import command_line
from .terminal import complain

app = typer.Typer(
    name="unweave",
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(demo.demo)
app.command()(info.info)
app.command()(study.study)
app.command()(decompose.decompose)
app.command()(segment.segment)
app.command()(orient.orient)
app.command()(destripe.destripe)
app.add_typer(soar.app)


@app.callback(invoke_without_command=True)
def _root(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    """Pull a 2D image or a 3D volume apart by its texture."""
    if version or context.invoked_subcommand is None:
        typer.echo(f"unweave {__version__}" if version else context.get_help())
        raise typer.Exit


def run(arguments: Sequence[str] | None = None) -> int:
    """Run a command line and return its exit status: 2, after one line, for bad input."""
    command_line.set(sys.argv[1:] if arguments is None else arguments)
    try:
        return watched(app, arguments, prog_name="unweave", standalone_mode=False) or 0
    except (InputError, DeviceFull) as error:
        problem = str(error)
    except typer.TyperException as error:
        problem = error.format_message()
    except OSError as error:
        problem = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    except MemoryError:
        problem = (
            "out of memory: set a lower --memory, crop or bin the input, or use a larger machine"
        )
    if problem:  # else it has been said, or a group without its subcommand has shown its help
        complain(problem)
    return 2


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    # The libraries' many objects live to the end: searching them for garbage slows a short run.
    gc.set_threshold(100_000)
    status = run(arguments)
    gc.freeze()
    sys.exit(status)
