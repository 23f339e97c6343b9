"""Draws a draft in the sandbox, outside the journal. It has no number, and nothing is stored."""

from base64 import b64encode

import msgspec

from kitewell.features.issuing import orders
from kitewell.formats.issuing.pdf import write_pdf
from kitewell.formats.issuing.sale import Sale
from kitewell.sdk import Context, Result


def run(ctx: Context) -> Result:
    content = write_pdf(msgspec.convert(ctx.inputs, Sale), None, ctx.call(orders.logo), ctx.now)
    return Result(True, "", data=b64encode(content).decode())
