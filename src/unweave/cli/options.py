"""The flags that commands share.

A command takes a group of flags as one parameter, and `command` spells it out for Typer::

    @command
    def sharpen(inputs: Inputs, output: Output, reading: Reading, gain: float = 1.0) -> None:
        with output.open(inputs, writes=["sharp.*"]) as results:
            for path, folder in zip(inputs, results.folders, strict=True):
                image = reading.open(path)
                folder.write("sharp", ..., like=image)
            results.summary({"peak": ...})

Every command also gets ``--threads`` and ``--quiet``, already in force when it starts. One that is
`blockwise` gets ``--memory``, ``--scheduler`` and ``--device`` in the same way.
"""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, get_type_hints

import typer

from .._threads import threads
from .inputs import Opening as Opening
from .inputs import Reading as Reading
from .output import Output as Output
from .resources import Resources
from .results import Folder as Folder
from .results import Results as Results
from .terminal import showing_progress

Input = Annotated[
    Path, typer.Argument(metavar="INPUT", help="An image or volume: a file, or a folder of slices.")
]
Inputs = Annotated[
    list[Path],
    typer.Argument(metavar="INPUT...", help="Images or volumes: files, or folders of slices."),
]
Force = Annotated[bool, typer.Option("--force", help="Replace earlier results.")]


@dataclasses.dataclass(frozen=True)
class _Running:
    threads: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Threads to use.", show_default="all")
    ] = None
    quiet: Annotated[bool, typer.Option("--quiet", "-q", help="Show no progress.")] = False


def command(function: Callable[..., None]) -> Callable[..., None]:
    """Turn each dataclass parameter of `function` into its fields' flags; add the common two."""
    return _spelled_out(function, _Running)


def blockwise(function: Callable[..., None]) -> Callable[..., None]:
    """The same, for a command that can work block by block."""
    return _spelled_out(function, Resources, _Running)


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
    def run(**flags: Any) -> None:
        arguments = {parameter.name: flags[parameter.name] for parameter in own}
        for name, group in groups.items():
            arguments[name] = group(**{flag.name: flags[flag.name] for flag in _flags(group)})
            if isinstance(arguments[name], Output):
                arguments[name].settings.update(flags)
        resources = Resources(**{flag.name: flags.get(flag.name) for flag in _flags(Resources)})
        with threads(flags["threads"]), showing_progress(flags["quiet"]), resources.in_force():
            function(**arguments)

    parameters = own + [flag for group in (*groups.values(), *common) for flag in _flags(group)]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def _flags(group: type) -> list[inspect.Parameter]:
    parameters = inspect.signature(group).parameters.values()
    return [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters]
