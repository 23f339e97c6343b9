"""Reads a mail or a winmail.dat: who sent it, its text, and each file inside it at any depth."""

from pathlib import Path

from kitewell.core.records import Payload


def describe(path: Path) -> Payload:
    """What `kitewell inspect` shows."""
    from kitewell.formats.mail.heading import automatic_reason
    from kitewell.formats.mail.reading import read_mail

    mail = read_mail(path.read_bytes())
    attachments = [
        {
            "fileName": part.file_name,
            "size": len(part.content),
            "sha256": part.sha256,
            "skipped": part.skipped and str(part.skipped),
        }
        for part in mail.parts
    ]
    code = mail.heading.automatic_code
    about = {
        "subject": mail.heading.subject,
        "from": mail.heading.sender,
        "fromName": mail.heading.sender_name,
        "to": mail.heading.recipients,
        "date": mail.heading.sent_at and mail.heading.sent_at.isoformat(),
        "messageId": mail.heading.message_id,
        "automatic": str(automatic_reason(code)) if code else None,
        "review": list(map(str, mail.review)),
        "attachments": attachments,
    }
    return {"mail": about, "text": mail.text}
