"""The `kitewell` command. It starts often, so nothing here imports more than it uses."""

import errno
import importlib
import io
import os
import sys

import click

from kitewell.cli.overview import keep_summaries_whole, write_overview
from kitewell.cli.session import project_option


class _Commands(click.Group):
    """Gathers the `COMMANDS` of each module in `cli/commands`."""

    def invoke(self, ctx: click.Context) -> object:
        if isinstance(sys.stdout, io.TextIOWrapper):  # on Windows a pipe's encoding lacks most letters
            sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="replace")
        try:
            return super().invoke(ctx)
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise
            raise click.ClickException(
                f"{error.filename or 'The output'} cannot be written: the disk is full."
            ) from None

    def list_commands(self, ctx: click.Context) -> list[str]:
        self._load(_modules())
        return super().list_commands(ctx)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in _modules():  # most commands are in the module of their name
            self._load([cmd_name])
        if cmd_name not in self.commands:
            self._load(_modules())
        return super().get_command(ctx, cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        self._load(_modules())
        write_overview(self.commands, formatter)

    def _load(self, modules: list[str]) -> None:
        for module in modules:
            for command in importlib.import_module(f"{__name__}.commands.{module}").COMMANDS:
                keep_summaries_whole(command)
                self.add_command(command)


def _modules() -> list[str]:
    files = os.listdir(os.path.join(os.path.dirname(__file__), "commands"))
    return sorted(file.removesuffix(".py") for file in files if file.endswith(".py") and not file.startswith("_"))


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="kitewell")
@project_option
def main() -> None:
    """Webhooks, scans, mail and schedules on this computer: never lost, never doubled."""
