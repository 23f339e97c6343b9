"""Mails that came in or were sent. Only their text is shown, never their HTML."""

from contextlib import suppress

import msgspec
from aiohttp import web

from kitewell.core.approvals import Approval
from kitewell.core.errors import NotFound
from kitewell.features.documents import store as documents
from kitewell.features.mail import operations, store
from kitewell.features.mail.drafts import Letter
from kitewell.features.mail.sending import unseen_reply_at
from kitewell.interfaces.console.pages import PageRoute
from kitewell.interfaces.console.panels import Places, places
from kitewell.interfaces.console.visit import Visit


async def listed(visit: Visit) -> web.Response:
    return await visit.page("mails.html", mails=await visit.call(operations.list_mails))


async def show(visit: Visit) -> web.Response:
    found, text = await visit.call(store.get), await visit.call(operations.get_mail_text)
    return await visit.page("mail.html", mail=found, text=text.text)


async def show_plan(visit: Visit, approval: Approval) -> Places:
    """A reply can be edited beside the mail that it answers."""
    original, text, answered_at, unseen = None, "", None, None
    if mail_id := approval.details.get("answers"):
        with suppress(NotFound):  # it was erased
            original = await visit.call(store.get, mail_id=mail_id)
            text = (await visit.call(operations.get_mail_text, mail_id=mail_id)).text
            letter = msgspec.convert(approval.details, Letter)
            unseen = await visit.call(unseen_reply_at, letter=letter)
            answered_at = unseen or letter.answered_at
    attached = []
    for document_id in approval.details.get("attach", ()):
        with suppress(NotFound):
            attached.append(await visit.call(documents.get, document_id=document_id))
    return await places(
        visit,
        "mail_plan.html",
        attached=attached,
        details=approval.details,
        open=approval.state == "waiting",
        original=original,
        text=text,
        answered_at=answered_at,
        unseen=unseen,
    )


PAGES = [PageRoute("GET", "mails", listed), PageRoute("GET", "mails/{mail_id}", show)]
