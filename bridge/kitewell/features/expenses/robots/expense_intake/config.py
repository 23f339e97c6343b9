"""The settings of expense-intake."""

from typing import Annotated

from kitewell.core.robots.options import Names, Options, hint


class Config(Options, frozen=True):
    folders: Annotated[dict[str, str], hint("Each watched folder for receipts, with who has paid them")] = {}
    card_folders: Annotated[dict[str, str], hint("The same for receipts of a company card")] = {}
    to: Annotated[Names, hint("Addresses such as expenses@example.com. The sender must be a contact or a user")] = []
