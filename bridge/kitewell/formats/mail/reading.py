"""Walks through a mail and all that is packed inside it, within limits."""

import re
from dataclasses import dataclass, field
from email.errors import CloseBoundaryNotFoundDefect, InvalidBase64LengthDefect
from urllib.parse import quote

from kitewell.core.errors import KitewellError, TooLarge
from kitewell.core.messages import Message
from kitewell.formats.mail import containers
from kitewell.formats.mail.containers import DAMAGED, TOO_MUCH, Member
from kitewell.formats.mail.headers import read_heading
from kitewell.formats.mail.heading import Heading
from kitewell.formats.mail.mime import Entity, parse
from kitewell.formats.mail.parts import SIGNATURE, Part, kind_of, part_name, reason_to_skip, text_file
from kitewell.formats.mail.texts import html_as_text
from kitewell.formats.media import HEAD, MAIL_TYPES, OLE, OUTLOOK, media_type

MAX_DEPTH = 10
"""Mails, archives and other wrappers inside each other."""
MAX_FILES = 2000
MAX_UNPACKED = 256 * 1024 * 1024
_REPORTS = ("enclosed/delivery-status", "enclosed/disposition-notification", "text/rfc822-headers")
_FORWARDED = ("enclosed/rfc822", "enclosed/global")
_OTHER_RENDERINGS = ("text/x-amp-html", "text/watch-html", "text/enriched", "text/richtext")
_ENCODED_PART = re.compile(r"^Content-Transfer-Encoding: *base64", re.IGNORECASE | re.MULTILINE)
_SPLIT = Message(
    "It is one piece of a larger mail. Switch off the splitting of mails where it was sent, and send it again."
)


@dataclass
class ParsedMail:
    heading: Heading = field(default_factory=Heading)
    text: str = ""
    """With that of the mails that it forwards."""
    parts: list[Part] = field(default_factory=list)
    bare_forwards: list[Part] = field(default_factory=list)
    """The text of each forwarded mail that has no file."""
    review: list[Message] = field(default_factory=list)
    """Why a person should look at it."""


def read_mail(content: bytes) -> ParsedMail:
    """Parse a mail. Parts that cannot be read are named in `review`, and the rest is still returned."""
    walk = _Walk()
    mail = walk.mail
    try:
        if content.startswith(containers.TNEF):
            walk.file(Member("winmail.dat", content), "", 0)
            mail.parts = [part for part in mail.parts if part.content is not content]
        else:
            entity = _parsed(content)
            mail.heading = read_heading(entity)
            if not entity.keys():
                mail.review.append(Message("It has no header, so it may not be a mail."))
            walk.message(entity, 0)
    except KitewellError as error:
        mail.review.append(error.message)
    except RecursionError:
        mail.review.append(Message("Its parts are nested too deeply."))
    except _TooMany:
        mail.review.append(Message("It holds more than {most:,} files. The rest was not read.", most=MAX_FILES))
    mail.text = _joined(walk.texts)
    mail.review = list(dict.fromkeys(mail.review))
    return mail


def _parsed(content: bytes) -> Entity:
    if content.startswith(OLE):
        from kitewell.formats.mail.outlook import as_mime

        return parse(as_mime(content))
    return parse(content)


def _joined(texts: list[str]) -> str:
    return "\n\n".join(filter(None, map(str.strip, texts))).encode(errors="replace").decode()


class _TooMany(Exception):
    pass


class _Walk:
    def __init__(self) -> None:
        self.mail = ParsedMail()
        self.texts: list[str] = []
        self._room = MAX_UNPACKED

    def message(self, entity: Entity, depth: int) -> None:
        html = b"".join(part.content() for part in entity.walk() if part.get_content_type() == "text/html")
        self._entity(entity, html, depth)

    def _entity(self, entity: Entity, html: bytes, depth: int) -> None:
        children = entity.children()
        if not entity.is_multipart():
            self._leaf(entity, html, depth)
        elif entity.get_content_type() == "multipart/alternative":
            usual = [child for child in children if child.get_content_type() not in _OTHER_RENDERINGS]
            self._alternatives(usual or children, html, depth)
        else:
            for child in children:
                self._entity(child, html, depth)
        if children and entity.has_defect(CloseBoundaryNotFoundDefect) and _may_be_cut(children[-1]):
            name = children[-1].file_name()
            self.mail.review.append(Message("Its end is missing, so {name} may be cut off.", name=name))

    def _alternatives(self, children: list[Entity], html: bytes, depth: int) -> None:
        """Take the files of all alternatives, and the text of the first, unless that only points to a fuller one."""
        start, best = len(self.texts), ""
        for child in children:
            self._entity(child, html, depth)
            text = _joined(self.texts[start:])
            del self.texts[start:]
            if not best or len(text) > 3 * len(best) + 100:
                best = text
        self.texts.append(best)

    def _leaf(self, entity: Entity, html: bytes, depth: int) -> None:
        declared, name, content = entity.get_content_type(), entity.file_name(), entity.content()
        attached = entity.get_content_disposition() == "attachment"
        if declared == "enclosed/partial":
            self.mail.review.append(_SPLIT)
            return
        if declared.startswith("multipart/") or entity.has_defect(InvalidBase64LengthDefect):
            damaged = Message("{name} is damaged.", name=name) if name else Message("A part of it is damaged.")
            self.mail.review.append(damaged)
        textual = declared in ("text/plain", "text/html", *_REPORTS) or declared.startswith("multipart/")
        if textual and not (name or attached) and not _is_file(content, declared):
            self._text(entity, entity.text(content), depth)
        else:
            self.file(Member(name, content, _is_embedded(entity, attached, html)), declared, depth)

    def _text(self, entity: Entity, text: str, depth: int) -> None:
        if entity.get_content_type() == "text/html":
            self.texts.append(html_as_text(text))
            return
        if "content-type" not in entity and _ENCODED_PART.search(text):
            self.mail.review.append(Message("Its header is damaged, so its files could not be taken out of its text."))
        text, members = containers.uuencoded_members(text)
        self.texts.append(text)
        for member in members:
            self.file(member, "", depth)

    def file(self, member: Member, declared: str, depth: int) -> None:
        parts, content = self.mail.parts, member.content
        if len(parts) >= MAX_FILES:
            raise _TooMany
        name, place = part_name(member.name, content, declared.replace("enclosed/", "message/")), len(parts)
        skipped = reason_to_skip(name, content, declared, member.embedded)
        parts.append(Part(name, content, skipped))
        if skipped:
            return
        if containers.is_encrypted(content):
            self.mail.review.append(Message("It is encrypted."))
            parts[place] = Part(name, content, Message("Encrypted"))
            return
        try:
            parts[place] = Part(name, content, self._unpack(name, content, declared, depth + 1))
        except (_TooMany, MemoryError):
            raise
        except KitewellError as error:
            self._leave_whole(place, error.message)
        except Exception:  # each library has errors of its own for a damaged file
            self._leave_whole(place, DAMAGED)

    def _leave_whole(self, place: int, reason: Message) -> None:
        """Report a part that was not unpacked. A mail is also skipped, or it would be read again with fresh limits."""
        part = self.mail.parts[place]
        self.mail.review.append(Message("{name}: {reason}", name=part.file_name, reason=reason))
        if media_type(part.content[:HEAD], part.file_name) in MAIL_TYPES:
            self.mail.parts[place] = Part(part.file_name, part.content, reason)

    def _unpack(self, name: str, content: bytes, declared: str, depth: int) -> Message | None:
        """Unpack a wrapper, and return a description of it. Returns None for a file that is a document itself."""
        kind = kind_of(content)
        if content.startswith(containers.TNEF):
            self._descend(depth, len(content))
            text, html, members = containers.tnef_members(content)
            if not any(map(str.strip, self.texts)) or depth > 1:
                self.texts.append(text or html_as_text(html))
            for member in members:
                self.file(member, "", depth)
            return Message("Outlook's wrapper; what it holds is listed")
        if containers.is_signed(content):
            self._descend(depth, len(content))
            if (inner := containers.signed_content(content)) is None:
                return SIGNATURE
            if "content-type" in (entity := parse(inner)):
                self.message(entity, depth)
            else:
                self.file(Member(name.rpartition(".")[0], inner), "", depth)
            return Message("A signed wrapper; what it holds is listed")
        if containers.is_archive(content):
            self._descend(depth, 0)
            members = containers.zip_members(content, self._room, MAX_FILES - len(self.mail.parts))
            self._room -= sum(len(member.content) for member in members)
            for member in members:
                self.file(member, "", depth)
            return Message("An archive; what it holds is listed")
        if (
            kind == "message/rfc822"
            or media_type(content[:HEAD], name) == OUTLOOK
            or (kind != "application/pdf" and (declared in _FORWARDED or name.lower().endswith(".eml")))
        ):
            self._descend(depth, len(content))
            entity = _parsed(content)
            heading, texts, parts = read_heading(entity), len(self.texts), len(self.mail.parts)
            self.texts.append(introduction(heading))
            self.message(entity, depth)
            if all(part.skipped for part in self.mail.parts[parts:]):
                self.mail.bare_forwards.append(text_file(heading.subject, _joined(self.texts[texts:])))
            return Message("A forwarded mail; what it holds is listed")
        return None

    def _descend(self, depth: int, size: int) -> None:
        if depth > MAX_DEPTH:
            raise TooLarge("The file is packed more than {max_depth} levels deep.", max_depth=MAX_DEPTH)
        if size > self._room:
            raise TooLarge(TOO_MUCH)
        self._room -= size


def _is_embedded(entity: Entity, attached: bool, html: bytes) -> bool:
    content_id, location = entity.header("content-id").strip("<>"), entity.header("content-location")
    links = [f"cid:{content_id}", f"cid:{quote(content_id, errors='replace')}"] if content_id else []
    links += [location] if location else []
    return bool(links) and (not attached or any(link.encode(errors="replace") in html for link in links))


def _may_be_cut(last: Entity) -> bool:
    """Whether an unclosed last part may be a cut-off file.

    Some scripts never close it, and a PDF has its own end marker.
    """
    return bool(last.file_name()) and b"%%EOF" not in last.content()[-1024:]


def _is_file(content: bytes, declared: str) -> bool:
    """Whether a part that claims to be the mail's text is something else."""
    start = content[:1024].lstrip(b"\xef\xbb\xbf \t\r\n")
    return (
        start.startswith((b"%PDF-", b"PK\x03\x04", containers.TNEF))
        or (start.startswith(b"<?xml") and declared != "text/html")
        or (b"%PDF-" in start and b"%%EOF" in content[-1024:])
        or kind_of(content).startswith("image/")
        or containers.is_encrypted(content)
    )


def introduction(heading: Heading) -> str:
    """The lines that stand above a mail's text. They must not look like a header, or it would be taken for a mail."""
    sender = f"{heading.sender_name} <{heading.sender}>" if heading.sender_name else heading.sender
    date = f", sent {heading.sent_at:%Y-%m-%d %H:%M:%S} UTC" if heading.sent_at else ""
    return f"Mail from {sender or 'an unknown sender'}{date}\n{heading.subject or ''}".strip()
