"""The `kouling-host` program."""

import importlib.util
import io
import sys

import typer

from kouling_bridge import LinkError
from kouling_models.errors import KoulingError


def build_app() -> typer.Typer:
    from kouling_host.cli.adapt import adapt
    from kouling_host.cli.adapt_curve import adapt_curve
    from kouling_host.cli.check import check
    from kouling_host.cli.cluster import cluster
    from kouling_host.cli.compare import compare
    from kouling_host.cli.evaluate import evaluate
    from kouling_host.cli.export import export
    from kouling_host.cli.monitor import monitor
    from kouling_host.cli.study import study
    from kouling_host.cli.train import train

    app = typer.Typer(
        help="Choose speakers, train, adapt, export and evaluate command models.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.command()(check)
    app.command()(cluster)
    app.command()(train)
    app.command()(adapt)
    app.command()(adapt_curve)
    app.command()(export)
    app.command("eval")(evaluate)
    app.command()(compare)
    app.command()(study)
    app.command()(monitor)
    return app


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        if not all(map(importlib.util.find_spec, ("numba", "onnx", "pypinyin", "scipy"))):
            raise KoulingError('kouling-host needs the host libraries: pip install ".[host]"')
        build_app()(prog_name="kouling-host")
    except (KoulingError, LinkError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
