"""Groups of commands, such as `kitewell tasks`."""

from functools import cache
from typing import Unpack

import click

from kitewell.core.features import ExtensionPoint, Feature, features
from kitewell.interfaces.cli.declared import Behaviour, Parameter, declare
from kitewell.interfaces.cli.session import json_option, project_option

limit_option = click.option("--limit", type=click.IntRange(1, 1_000_000), default=50, show_default=True, metavar="N")
SUBCOMMANDS = ExtensionPoint[list[click.Command]]("subcommands")
"""Commands that a feature adds to another feature's group, under a key such as `invoices/issuing`."""


class FeatureGroup(click.Group):
    """A group that a manifest declares. It has its hand-written commands, and those that operations declare."""

    def __init__(self, name: str) -> None:
        self._feature, entry = declared_commands()[name]
        self._modules = entry.get("declared", "").split() if "module" in entry else self._feature.operations
        """Those whose operations declare its commands. The others may be slow to import."""
        super().__init__(name, help=entry["summary"])

    def declare(
        self, name: str, route: str, about: str, *parameters: Parameter, **behaviour: Unpack[Behaviour]
    ) -> None:
        """Add a command that calls one route and prints its result. See `declared.py`."""
        self.add_command(declare(name, route, about, *parameters, **behaviour))

    def list_commands(self, ctx: click.Context) -> list[str]:
        self._add_further_commands()
        for command in self.commands.values():
            command.short_help = command.get_short_help_str(limit=200)  # click wraps this, where it would cut the help
        return super().list_commands(ctx)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.commands:
            self._add_further_commands()
        return super().get_command(ctx, cmd_name)

    def _add_further_commands(self) -> None:
        for key in SUBCOMMANDS.keys():  # noqa: SIM118
            for added in SUBCOMMANDS[key] if key.startswith(f"{self.name}/") else ():
                self.add_command(added)
        if not self._modules:
            return
        from kitewell.interfaces.cli.plain import plain_commands  # only now, since it imports msgspec

        for words, command in plain_commands(self._feature, self._modules):
            if words[:-1] == [self.name]:
                self.add_command(command)


class _ListingGroup(FeatureGroup):
    default = "list"

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """`kitewell tasks --assignee ada` is `kitewell tasks list --assignee ada`."""
        rest = args
        while rest and rest[0].partition("=")[0] in ("--json", "--project"):
            rest = rest[2 if rest[0] == "--project" else 1 :]
        lists = not rest or (rest[0].startswith("-") and rest[0] not in ctx.help_option_names)
        return super().parse_args(ctx, [self.default, *args] if lists else args)


def listing_group(name: str, default: str = "list") -> FeatureGroup:
    """A group whose name alone runs its command `list`, or another default."""
    group = _ListingGroup(name)
    group.default = default
    json_option(project_option(group))
    return group


@cache
def declared_commands() -> dict[str, tuple[Feature, dict[str, str]]]:
    """Each top-level command, with its feature and its entry in the feature's manifest."""
    return {name: (feature, entry) for feature in features().values() for name, entry in feature.commands.items()}
