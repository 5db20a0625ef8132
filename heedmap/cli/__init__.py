"""The `heedmap` command."""

import sys

import typer

from heedmap.cli.explaining import explain, faithfulness
from heedmap.cli.modelling import models, predict, train
from heedmap.cli.serving import serve
from heedmap.cli.terminal import tell
from heedmap.core.errors import HeedmapError

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    help="See why a classifier labelled a long document as it did. With no command, opens the dashboard.",
)
for command in (serve, train, predict, explain, faithfulness, models):
    app.command()(command)


def main(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    if not arguments or (arguments[0].startswith("-") and arguments[0] != "--help"):
        arguments = ["serve", *arguments]
    try:
        sys.exit(app(arguments, prog_name="heedmap", standalone_mode=False))
    except HeedmapError as error:
        tell(f"Error: {error}")
        sys.exit(1)
    except typer.Abort:
        sys.exit(130)
    except typer.TyperException as error:
        tell(f"Error: {error.format_message()} See heedmap --help.")
        sys.exit(2)
