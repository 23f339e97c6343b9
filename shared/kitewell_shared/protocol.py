"""What a bridge and a gateway say to each other: MessagePack in POST bodies, under an `X-Device-Key`."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

ANNOUNCE_PATH = "/device/v1/announce"
CLAIM_PATH = "/device/v1/claim"
POLL_PATH = "/device/v1/poll"
LARGE_PATH = "/device/v1/large"
PART_PATH = "/device/v1/part"
ANSWER_PATH = "/device/v1/answer"
REPORT_PATH = "/device/v1/report"
KEY_HEADER = "X-Device-Key"
CONTENT_TYPE = "application/msgpack"

MAX_BODY = 512 * 1024
"""The most that a message holds. A large body is stored and fetched apart from its message, in parts of this size."""
MAX_LARGE_BODY = 25 * 1024 * 1024
MAX_ANSWER = 256 * 1024
MAX_OTHERWISE = 4 * 1024
"""An answer that the gateway keeps for a hook."""
MAX_ANSWER_SECONDS = 30
ANSWERED_HEADER = "X-Kitewell-Request"
"""Holds the request's id in an answer whose body the workflow chose."""
MAX_HEADERS = 16 * 1024
MAX_HOOKS = 20_000
MAX_TICKETS = 64
MAX_BATCH = 256
MAX_BATCH_BYTES = 4 * 1024 * 1024
MAX_WAIT = 25.0
"""The longest that a poll stays open, in seconds: below the idle timeout of common proxies."""
RECENT_REQUESTS = 20
PLAIN_RATE = 60
VERIFIED_RATE = 6000
"""Requests a minute by default, for a hook whose URL is its only secret and for one that verifies its sender."""

Name = Annotated[str, Meta(min_length=1, max_length=200, pattern="^[^\\x00]*$")]
Key = Annotated[bytes, Meta(min_length=32, max_length=32)]
Secrets = Annotated[list[Annotated[str, Meta(max_length=4096)]], Meta(max_length=16)]
Rate = Annotated[int, Meta(ge=1, le=10**9)]
Short = Annotated[str, Meta(max_length=200)]
Algorithm = Literal["sha256", "sha1", "sha384", "sha512"]
Encoding = Literal["hex", "base64"]


class SenderCheck(Struct, frozen=True):
    """How a hook verifies its sender. With no secrets yet, it asks senders to come back later."""

    scheme: Name
    secrets: Secrets
    verify_tokens: Secrets = []
    header: Short = ""
    """In lower case. This and the rest describe the schemes `token` and `hmac`."""
    query: Short = ""
    prefix: Short = ""
    algorithm: Algorithm = "sha256"
    encoding: Encoding = "hex"


class Answer(Struct, frozen=True):
    """What a sender is told. A device chooses no header, so it can neither set a cookie nor serve a page."""

    status: Annotated[int, Meta(ge=200, le=599)]
    is_json: bool
    body: Annotated[bytes, Meta(max_length=MAX_ANSWER)]


class Respond(Struct, frozen=True):
    """Makes the gateway hold a sender's connection until the run answers."""

    within: Annotated[float, Meta(gt=0, le=MAX_ANSWER_SECONDS)]
    otherwise: Answer | None = None
    """None means the usual answer to a stored request."""

    def __post_init__(self) -> None:
        if self.otherwise and len(self.otherwise.body) > MAX_OTHERWISE:
            raise ValueError(f"`otherwise` is above {MAX_OTHERWISE} bytes")


class Hook(Struct, frozen=True):
    id: Name
    group: Name
    """The bridge's project. Groups are kept and deferred as a whole."""
    token_hash: Key
    check: SenderCheck | None = None
    rate: Rate | None = None
    """Requests a minute, if the workflow asks for its own."""
    max_body: Annotated[int, Meta(ge=1, le=MAX_LARGE_BODY)] = MAX_BODY
    """The default also covers a bridge that cannot fetch large bodies."""
    respond: Respond | None = None


class Claim(Struct, frozen=True):
    """A bridge's request to be, or to stay, the one that serves its device. The answer to any other is 409.

    A clone of a disk has the same `bridge_id`, so the gateway also keeps a random ticket, which each claim replaces. A
    claim must name the ticket that the gateway has. Of two clones, the second to claim no longer can. A bridge that
    crashed or missed an answer always can, since it saves each ticket before it offers it.
    """

    bridge_id: Name
    public_key: Key
    serial: Annotated[int, Meta(ge=0, lt=2**62)]
    """The serial of the last grant that the bridge saw."""
    tickets: Annotated[list[Name], Meta(min_length=1, max_length=MAX_TICKETS)]
    """Each ticket that the gateway may have now. The gateway keeps the last of them."""
    take_over: bool = False
    reclaim: bool = False
    """The bridge was being served until a clone's claim cut it off a moment ago. It goes before that clone."""
    wants_record: bool = False


class Grant(Struct, frozen=True):
    serial: int
    displaced_another: bool = False
    record: bytes | None = None
    """From the device's last announcement that had one."""
    hooks: dict[str, str] = {}
    """The group of each hook that the gateway has for the device, by the hook's id. It comes with the record."""


class Announcement(Struct, frozen=True):
    """All of a device's hooks. The gateway removes any other, except those in `keep_groups` and `keep_hooks`."""

    bridge_id: Name
    public_key: Key
    hooks: Annotated[list[Hook], Meta(max_length=MAX_HOOKS)]
    keep_groups: Annotated[list[Name], Meta(max_length=1000)] = []
    take_over: bool = False
    ticket: Name | None = None
    """None from a bridge that makes no claims."""
    keep_hooks: Annotated[list[Name], Meta(max_length=MAX_HOOKS)] = []
    record: bytes | None = None
    """Encrypted by the bridge. The gateway only keeps it, for a bridge that is restored from a backup."""


class Welcome(Struct, frozen=True):
    public_url: str | None
    """None when the gateway was not told one; then it is the address that the bridge uses."""
    refused_hooks: list[str] = []
    """Hooks whose token belongs to another device."""
    surplus_hooks: list[str] = []
    """Hooks beyond the number that the device may have."""


class Poll(Struct, frozen=True):
    bridge_id: Name
    acks: Annotated[list[Name], Meta(max_length=4 * MAX_BATCH)] = []
    """Ids of the messages and notices that the bridge has committed."""
    defer_groups: Annotated[list[Name], Meta(max_length=1000)] = []
    wait: Annotated[float, Meta(ge=0, le=MAX_WAIT)] = MAX_WAIT
    ticket: Name | None = None
    large_serial: int | None = None
    """That of the last batch. The poll also ends when the device's is another."""


class FromBridge(Struct, frozen=True):
    """Begins each request that only the bridge which serves the device may make."""

    bridge_id: Name
    ticket: Name | None


class LargePoll(FromBridge, frozen=True):
    """Asks for the oldest `LargeMessage`s, and does not wait for one."""

    acks: Annotated[list[Name], Meta(max_length=MAX_BATCH)]
    defer_groups: Annotated[list[Name], Meta(max_length=1000)]


class PartRequest(FromBridge, frozen=True):
    """Asks for one sealed part of a large body. The answer is None once its message is gone."""

    message_id: Name
    number: Annotated[int, Meta(ge=0, le=MAX_LARGE_BODY // MAX_BODY)]


class SealedAnswer(FromBridge, frozen=True):
    """A run's answer for a sender. The gateway replies whether that sender still waits."""

    message_id: Name
    sealed: Annotated[bytes, Meta(max_length=MAX_ANSWER + 1024)]


class Report(FromBridge, frozen=True):
    """All that the gateway's operator learns of a bridge's state."""

    version: Annotated[str, Meta(pattern=r"^[0-9A-Za-z.+!_-]{1,40}\Z")]
    attention: Annotated[int, Meta(ge=0, lt=2**31)]
    """How many things need attention."""


class Message(Struct, frozen=True, array_like=True):
    """An accepted request, which only the device can open."""

    id: str
    group: str
    hook_id: str
    received_at: float
    wrapped_key: bytes
    sealed: bytes


class LargeMessage(Struct, frozen=True):
    message: Message
    """Its request has no body."""
    size: int

    @property
    def parts(self) -> int:
        return count_parts(self.size)


def count_parts(size: int) -> int:
    return -(-size // MAX_BODY)


class Request(Struct, frozen=True, array_like=True, omit_defaults=True):
    """What is inside a message."""

    scheme: str | None
    query: str
    headers: list[tuple[bytes, bytes]]
    body: bytes
    answer_key: bytes | None = None
    """Set if the sender may be waiting. Only the process that holds its connection has this key too."""


class Notice(Struct, frozen=True, array_like=True):
    """Requests that will not be delivered, and why."""

    id: str
    group: str
    hook_id: str
    at: float
    kind: Literal["refused", "expired"]
    reason: str
    size: int
    count: int


class Batch(Struct, frozen=True):
    messages: list[Message]
    notices: list[Notice]
    large_serial: int = 0
    """It changes with each large message that is stored.

    Those are fetched beside the poll, so that they hold up no small one.
    """
