"""The flags that commands share.

A command takes a group of flags as one parameter, and `command` spells it out for Typer::

    @command
    def sharpen(inputs: Inputs, output: Destination, reading: Reading, gain: float = 1.0) -> None:
        with output.open(inputs, writes=["sharp.*"]) as results:
            results.batch.check(reading)
            tables = loop.each(results, partial(_one, reading, gain))
        loop.conclude(results, tables)

    def _one(reading: Reading, gain: float, path: Path, folder: Folder) -> Table:
        image = reading.open(path)
        folder.write("sharp", ..., like=image)
        folder.summary({"peak": ...})
        return Table(...)

Every command also gets ``--threads`` and ``--quiet``, already in force when it starts. One that is
`blockwise` gets ``--memory``, ``--scheduler`` and ``--device`` in the same way.
"""

import dataclasses
import functools
import inspect
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, get_type_hints

import typer

from .._core.threadpool import threads
from ..errors import InputError
from .inputs import Opening as Opening
from .inputs import Reading as Reading
from .output import Destination as Destination
from .resources import Limits
from .results import Folder as Folder
from .results import Results as Results
from .results import command_line
from .terminal import showing_progress

Input = Annotated[
    Path, typer.Argument(metavar="INPUT", help="An image or volume: a file, or a folder of slices.")
]
Inputs = Annotated[
    list[Path],
    typer.Argument(metavar="INPUT...", help="Images or volumes. A folder is one volume of slices."),
]
KeepPadding = Annotated[
    bool,
    typer.Option("--keep-padding", help="Do not mask a constant around a CT circle or a picture."),
]
Force = Annotated[bool, typer.Option("--force", help="Replace earlier results.")]


@dataclasses.dataclass(frozen=True)
class _Running:
    threads: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Cores to use.", show_default="all")
    ] = None
    quiet: Annotated[bool, typer.Option("--quiet", "-q", help="Show no progress.")] = False


def command(function: Callable[..., None]) -> Callable[..., None]:
    """Turn each dataclass parameter of `function` into its fields' flags; add the common two."""
    return _spelled_out(function, _Running)


def blockwise(function: Callable[..., None]) -> Callable[..., None]:
    """The same, for a command that can work block by block."""
    return _spelled_out(function, Limits, _Running)


def _spelled_out(function: Callable[..., None], *common: type) -> Callable[..., None]:
    hints = get_type_hints(function, include_extras=True)
    groups: dict[str, Any] = {
        name: hint for name, hint in hints.items() if dataclasses.is_dataclass(hint)
    }
    own = [
        parameter.replace(annotation=hints[name], kind=parameter.KEYWORD_ONLY)
        for name, parameter in inspect.signature(function).parameters.items()
        if name not in groups
    ]

    @functools.wraps(function)
    def run(context: typer.Context, **flags: Any) -> None:
        _refuse_repeats(context)
        arguments = {parameter.name: flags[parameter.name] for parameter in own}
        for name, group in groups.items():
            arguments[name] = group(**{flag.name: flags[flag.name] for flag in _flags(group)})
            if isinstance(arguments[name], Destination):
                arguments[name].settings.update(flags)
        resources = Limits(**{flag.name: flags.get(flag.name) for flag in _flags(Limits)})
        with threads(flags["threads"]), showing_progress(flags["quiet"]), resources.in_force():
            function(**arguments)

    context = inspect.Parameter("context", inspect.Parameter.KEYWORD_ONLY, annotation=typer.Context)
    shared = [flag for group in (*groups.values(), *common) for flag in _flags(group)]
    parameters = [context, *own, *shared]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def _refuse_repeats(context: typer.Context) -> None:
    """The parser would drop all but the last value of a flag, without a word."""
    *_, given = context.command.make_parser(context).parse_args(list(command_line.get()))
    for flag, count in Counter(given).items():
        if count > 1 and not flag.multiple and not getattr(flag, "is_flag", True):
            raise InputError(
                f"{flag.opts[0]} is given {count} times, but takes one value for the whole run: "
                "give it once, or make a run for each"
            )


def _flags(group: type) -> list[inspect.Parameter]:
    parameters = inspect.signature(group).parameters.values()
    return [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters]
