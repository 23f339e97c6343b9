"""The settings of invoice-capture."""

from typing import Annotated

from kitewell.core.robots.options import Options, hint

ROBOT = "invoice-capture"


class Config(Options, frozen=True):
    model: Annotated[
        str | None, hint("One from Settings, under Models. It gets the text of each invoice with a value in doubt")
    ] = None
