"""The settings of statement-import."""

from typing import Annotated

from kitewell.core.robots.options import Options, hint
from kitewell.formats.statements.assignment import DateOrder


class Config(Options, frozen=True):
    date_order: Annotated[DateOrder | None, hint("For a file whose dates can be read either way")] = None
