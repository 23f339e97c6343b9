"""The commands that this feature adds to `kitewell documents`."""

import click

from kitewell.features.runs.terminal import finish_with
from kitewell.interfaces.cli.declared import declare
from kitewell.interfaces.cli.output import output_option

COMMANDS = [
    declare(
        "split",
        "POST /documents/{document}/split",
        "Cut a PDF or TIFF into parts, such as 1-2 3 4,6. The whole is kept.",
        click.argument("pages", nargs=-1, required=True, callback=lambda _, __, parts: " ".join(parts)),
        then=finish_with,
    ),
    declare(
        "join",
        "POST /documents:join",
        "Join PDFs and pictures into one PDF. The originals are kept.",
        click.argument("document_ids", nargs=-1, required=True, metavar="DOCUMENT..."),
        then=finish_with,
    ),
    declare(
        "searchable",
        "GET /documents/{document}/searchable",
        "Write a scan as a PDF whose text can be searched and copied.",
        output_option,
    ),
]
