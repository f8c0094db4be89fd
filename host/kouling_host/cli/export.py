"""`kouling-host export`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from kouling.cli.output import show, tell
from kouling_host.cli.options import DEFAULT_ENCODING, CommandsOption, EncodingOption, ModelArgument
from kouling_host.cli.outputs import check_output
from kouling_models.errors import KoulingError


def export(
    model_name: ModelArgument,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="BUNDLE", help="The bundle to write.")
    ],
    commands: CommandsOption = None,
    full_precision: Annotated[bool, typer.Option("--float", help="Do not quantise.")] = False,
    small: Annotated[
        bool, typer.Option("--small", help="Leave out the second pass, as for a Pi Zero 2.")
    ] = False,
    large: Annotated[
        bool, typer.Option("--large", help="Use the larger second pass, as for a Pi 5 or a PC.")
    ] = False,
    header: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write the C header of command ids.")
    ] = None,
    encoding: EncodingOption = DEFAULT_ENCODING,
) -> None:
    """Compile a model and a list of commands into a bundle for the robot."""
    from pypinyin import lazy_pinyin

    from kouling_bridge import command_header
    from kouling_host.acoustic.model import load_model
    from kouling_host.export.agreement import agreement
    from kouling_host.export.cautions import cautions
    from kouling_host.export.compiler import assemble_bundle
    from kouling_host.export.listing import listing, with_readings
    from kouling_host.export.search_graph import compile_graph
    from kouling_host.grammar import compile_commands
    from kouling_models.commands.file import read_commands
    from kouling_models.formats.atomic import write_atomic

    if small and large:
        raise KoulingError("give --small or --large, not both")
    check_output(output, "bundle", b"kouling bundle ")
    if header:
        check_output(header, "header of command ids", b"/* Written by `kouling-host export")
        if header.resolve() == output.resolve():
            raise KoulingError("the bundle and the header need different names")
    model = load_model(model_name)
    command_set = read_commands(commands, encoding) if commands else model.commands
    if command_set is None:
        raise KoulingError(f"{model_name} has no list of commands; give one with --commands")
    compiled = compile_commands(command_set, model.inventory)
    for line in listing(compiled):
        show(line)
    for caution in cautions(compiled):
        tell(f"Warning: {caution}")
    states = compile_graph(model, compiled.graph)
    build = partial(assemble_bundle, model, with_readings(compiled), states)
    bundle = build(quantised=not full_precision, small=small, large=large)
    bundle.save(output)
    show(f"Wrote {output}: {output.stat().st_size / 1000:,.0f} kB")
    if not full_precision:
        exact = build(quantised=False, small=True)
        show(str(agreement(bundle, exact)))
    if header:
        write_atomic(header, command_header(command_set.own_commands, lazy_pinyin).encode())
        show(f"Wrote {header}")
