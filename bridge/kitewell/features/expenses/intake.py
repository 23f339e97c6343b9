"""What expense-intake asks of the bridge: whose a mail is, and handing in a receipt."""

from kitewell.core import users
from kitewell.core.change import Change
from kitewell.core.errors import Conflict
from kitewell.core.ids import keyed_id
from kitewell.core.messages import Message
from kitewell.core.operations import operation
from kitewell.core.principals import only_robot
from kitewell.core.records import Produced
from kitewell.features.contacts import store as contacts
from kitewell.features.expenses.submitting import MAX_NOTE, submit
from kitewell.features.tasks import store as tasks
from kitewell_shared.transactions import Reader

_ROBOT = only_robot("expense-intake")


@operation(robots=_ROBOT)
def colleague_with(db: Reader, address: str) -> str | None:
    """The name of the contact or the user with this address. One that a robot has taken from a mail does not count."""
    for contact in (contacts.get(db, id) for id in contacts.with_emails(db, [address.lower()])):
        if contact.name and "emails" in contact.entered:
            return contact.name
    return next((user.name for user in users.listed(db) if (user.email or "").lower() == address.lower() != ""), None)


@operation(robots=_ROBOT)
def hand_in(change: Change, document_id: str, paid_by: str, card: bool, note: str) -> None:
    """A receipt that is refused gets a task, and the others of its mail are still handed in."""
    try:
        submit(change, document_id=document_id, paid_by=paid_by, card=card, note=note[:MAX_NOTE])
    except Conflict as refusal:
        tasks.create(
            change,
            task_id=keyed_id("task", f"expense {document_id} {paid_by}"),
            title=Message("A receipt of {name} was not handed in", name=paid_by).stored(),
            description=refusal.message.stored(),
            kind="review",
            links=[Produced("document", document_id)],
        )
