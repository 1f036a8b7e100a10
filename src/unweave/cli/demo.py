"""``unweave demo``."""

from pathlib import Path
from typing import Annotated

import typer

from . import decompose, terminal
from .options import Force, command
from .output import Destination
from .results import Folder

_NAMES = ("composite", "brick")


@command
def demo(
    directory: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="Folder for the results.")
    ] = Path("demo"),
    force: Force = False,
) -> None:
    """Decompose a generated fibre composite and a photograph of bricks."""
    output = Destination(directory, force=force)
    output.settings.update(output=directory, force=force)
    files = (*decompose.WRITES, decompose.MODEL, "layer-*", "residual.*", "summary.json")
    writes = [f"{name}{end}" for name in _NAMES for end in (".tif", *(f"/{f}" for f in files))]
    with output.open(writes=writes) as results:
        from skimage.data import brick

        from ..datasets import composite
        from ..image import Image

        tables = []
        for name, values in zip(_NAMES, (composite().image, brick()), strict=True):
            image, folder = Image(values), Folder(results, name)
            path = directory / results.write(name, values, image)
            found = decompose.Fitting().fit(image)
            found.model.save(folder.path(decompose.MODEL))
            tables.append((path, decompose.write(found, image, path, folder, layers=True)))
    for path, table in tables:
        terminal.table(table.columns, table.rows, f"{path}: {table.title}")
        terminal.say(f"Open {path.with_suffix('') / 'report.html'}, or patterns.png beside it.")
        terminal.say("")
    terminal.say("For a scan of your own: unweave decompose SCAN -o DIR")
