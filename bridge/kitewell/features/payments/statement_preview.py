"""The worker's side of showing a table's first rows. It is no robot: nothing that it does is recorded."""

import msgspec

from kitewell.formats.statements.assignment import Assignment
from kitewell.formats.statements.layouts import preview
from kitewell.sdk import Context, Result
from kitewell.sdk.documents import Documents


def run(ctx: Context) -> Result:
    assignments = msgspec.convert(ctx.inputs["assignments"], dict[str, Assignment])
    content = Documents(ctx).path(ctx.inputs["documentId"]).read_bytes()
    return Result(True, "", data=msgspec.to_builtins(preview(content, assignments)))
