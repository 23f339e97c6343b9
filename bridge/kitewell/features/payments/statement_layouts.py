"""The columns that people have assigned to the layouts of banks' exports."""

from kitewell.core.change import Change
from kitewell.core.errors import NotFound
from kitewell.core.messages import Advice
from kitewell.core.operations import Route, operation
from kitewell.core.principals import only_robot
from kitewell.core.queries import from_json, to_json
from kitewell.core.records import moment
from kitewell.features.payments.statement_records import Layout
from kitewell.formats.statements.assignment import Assignment
from kitewell_shared.transactions import Reader


@operation("payments:read", Route("GET", "/statements/layouts"), robots=only_robot("statement-import"))
def list_layouts(db: Reader) -> list[Layout]:
    """The layouts whose columns a person has assigned, newest first."""
    return [
        Layout(row["key"], from_json(row["assignment"], Assignment), row["document_id"], moment(row["created_at"]))
        for row in db.execute("SELECT * FROM statement_layouts ORDER BY created_at DESC")
    ]


@operation("payments:write", Route("DELETE", "/statements/layouts/{layout}"))
def forget_layout(change: Change, layout: str) -> None:
    """Forget a layout's columns. What was imported stays, and the next file is asked about again."""
    if not change.tx.execute("DELETE FROM statement_layouts WHERE key = ?", (layout,)).rowcount:
        advice = Advice("List the layouts", "statements layouts", "statements")
        raise NotFound("There is no layout {layout!r}.", layout=layout, advice=advice)


def remember(change: Change, layout: str, assignment: Assignment, document_id: str) -> None:
    sql = "INSERT OR REPLACE INTO statement_layouts (key, assignment, document_id, created_at) VALUES (?, ?, ?, ?)"
    change.tx.execute(sql, (layout, to_json(assignment), document_id, change.now))
