"""A sender's request: limit, verify, strip, seal, store, 202."""

import asyncio
import math
import time
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from weakref import WeakValueDictionary

from aiohttp import web

from kitewell_gateway.answers import Answers, WaitingSender, answer_response
from kitewell_gateway.bodies import read_body, too_large
from kitewell_gateway.headers import passed_on
from kitewell_gateway.hooks import Hooks, LiveHook
from kitewell_gateway.http import Rejection, json_response
from kitewell_gateway.memory_budget import MemoryBudget, Reservation
from kitewell_gateway.refusals import Refusals
from kitewell_gateway.spool import Spool
from kitewell_gateway.store.arrivals import Decision
from kitewell_gateway.store.interface import Limits, Unavailable, Verdict
from kitewell_gateway.store.store import Store
from kitewell_shared.ids import new_id
from kitewell_shared.protocol import ANSWERED_HEADER, MAX_BODY, MAX_HEADERS, Request, SenderCheck
from kitewell_shared.senders import Delivery, Refused
from kitewell_shared.senders.credentials import without_parameters
from kitewell_shared.senders.custom import Token

ATTEMPTS = 3
"""A request is verified again if its hook changes before it is stored."""
_ACCEPTED = (Verdict.STORED, Verdict.AWAITS_ANSWER)


class _Incoming:
    """One request on its way through. It holds its share of the memory, and its spool if it may be large."""

    __slots__ = ("began", "delivery", "has_body", "request", "reservation", "spool")

    def __init__(self, request: web.BaseRequest, delivery: Delivery, reservation: Reservation) -> None:
        self.request = request
        self.delivery = delivery
        self.reservation = reservation
        self.began = time.monotonic()
        self.has_body = False
        self.spool: Spool | None = None

    @property
    def size(self) -> int:
        return (self.spool and self.spool.size) or len(self.delivery.body)


@dataclass
class Ingress:
    store: Store
    hooks: Hooks
    refusals: Refusals
    answers: Answers
    budget: MemoryBudget
    spool_budget: MemoryBudget
    limits: Limits
    public_url: str | None
    _storing: WeakValueDictionary[bytes, asyncio.Lock] = field(default_factory=WeakValueDictionary)
    """By token hash. A hook's large bodies are stored one by one, so that few are stored only to be refused."""

    async def handle(self, request: web.BaseRequest) -> web.Response:
        path, _, query = request.raw_path.partition("?")
        token = path.rstrip("/").rpartition("/")[2]
        hook = await self.hooks.find(token)
        base = self.public_url or f"http://{request.headers.get('host')}"
        delivery = Delivery(
            request.headers, query=query, url=f"{base}/{token}/" if path.endswith("/") else f"{base}/{token}"
        )
        incoming = _Incoming(
            request, delivery, Reservation(self.budget, hook.stored.device.tenant, hook.stored.token_hash)
        )
        try:
            with incoming.reservation:
                rechecked = False
                for _ in range(ATTEMPTS):
                    try:
                        if (response := await self._receive(incoming, hook)) is not None:
                            return response
                        self.hooks.forget(hook.stored.device.id)
                    except Refused:
                        if rechecked or not self.hooks.forget_unless_fresh(token, hook):
                            raise
                        rechecked = True
                    hook = await self.hooks.find(token)
                raise Rejection(503, "The hook keeps changing", retry_after=1)
        except (Refused, Rejection) as error:
            self.refusals.note(hook.stored, f"{error.status} {error}", request.content_length or incoming.size)
            if isinstance(error, Refused):
                raise Rejection(error.status, str(error)) from None
            raise
        finally:
            if incoming.spool:
                incoming.spool.close()

    async def _receive(self, incoming: _Incoming, hook: LiveHook) -> web.Response | None:
        """Verify, seal and store a request. Returns None if the cached hook is out of date."""
        request, delivery, sender, check = incoming.request, incoming.delivery, hook.sender, hook.check
        if (response := _check_headers(request, hook, delivery)) is not None:
            return response
        if not incoming.has_body:
            limit = hook.stored.requested_body
            if limit > MAX_BODY and not request.content.is_eof() and (request.content_length or limit) > MAX_BODY:
                length = request.content_length
                if length and not await self._expects_large(hook, delivery, length):
                    return None
                on_disk = Reservation(self.spool_budget, hook.stored.device.tenant, hook.stored.token_hash)
                incoming.spool = Spool(self.store.backend.spool_folder, on_disk)
            elif limit > MAX_BODY:  # the server reads far less than that before a handler asks
                limit = MAX_BODY
            seconds = self.limits.body_seconds
            delivery.body = await read_body(request, limit, seconds, incoming.reservation, incoming.spool)
            incoming.has_body = True
        spool = incoming.spool if incoming.spool and incoming.spool.size else None

        if check and sender.proof:
            if spool:
                proven = await spool.with_parts(partial(sender.proof.verify_large, delivery, secrets=check.secrets))
            else:
                proven = sender.proof.verify(delivery, check.secrets)
            if not proven:
                raise Refused(self._why_unproven(check))
            if sender.signed_handshake and (answer := sender.signed_handshake(delivery, check)) is not None:
                return _handshake_response(answer)

        id = new_id()
        waiting = self.answers.add(hook.stored.device, id) if hook.respond else None
        try:
            decision = await (
                self._put_large(incoming, spool, hook, id, waiting) if spool else self._put(incoming, hook, id, waiting)
            )
            if not _is_accepted(hook, decision):
                return None
            if sender.form_reply and delivery.form:
                response = web.Response(content_type=sender.form_reply[0], body=sender.form_reply[1])
            else:
                response = json_response(sender.status, {"id": id})
            if not hook.respond:
                return response
            chosen = hook.respond.otherwise
            if waiting and decision[0] is Verdict.AWAITS_ANSWER:
                _release_body(incoming)
                left = hook.respond.within - (time.monotonic() - incoming.began)
                chosen = await self.answers.wait(waiting, left) or chosen
            response = answer_response(chosen) if chosen else response
            response.headers[ANSWERED_HEADER] = id
            return response
        finally:
            if waiting:
                self.answers.remove(waiting)

    async def _expects_large(self, hook: LiveHook, delivery: Delivery, length: int) -> bool:
        """Refuse a large body before it is sent, if its length or its token is reason enough."""
        proof = hook.sender.proof
        if hook.check and isinstance(proof, Token) and not proof.verify(delivery, hook.check.secrets):
            raise Refused(self._why_unproven(hook.check))
        return _is_accepted(hook, await self.store.arrivals.foresee(hook.stored, length, self.limits))

    def _put(
        self, incoming: _Incoming, hook: LiveHook, id: str, waiting: WaitingSender | None
    ) -> asyncio.Future[Decision]:
        stored, content = hook.stored, _content(incoming, hook.check, waiting)
        message = hook.sealer.seal(id, stored.group, stored.id, time.time(), content)
        return self.store.arrivals.put(stored, message, len(content.body), self.limits, waiting is not None)

    async def _put_large(
        self, incoming: _Incoming, spool: Spool, hook: LiveHook, id: str, waiting: WaitingSender | None
    ) -> Decision:
        stored, bodies = hook.stored, self.store.large_bodies
        incoming.began = time.monotonic()  # the time for an answer leaves out that of the upload
        async with self._storing.setdefault(stored.token_hash, asyncio.Lock()):
            decision = await self.store.arrivals.foresee(stored, spool.size, self.limits)
            if decision[0] is not Verdict.STORED:
                return decision
            content, kept = _content(incoming, hook.check, waiting), False
            large, seal_part = hook.sealer.seal_large(id, stored.group, stored.id, time.time(), content, spool.size)
            try:
                for number in range(large.parts):
                    async with bodies.turn:
                        await bodies.put_part(stored.device, id, number, await spool.with_part(number, seal_part))
                decision = await self.store.arrivals.put(
                    stored, large.message, spool.size, self.limits, waiting is not None
                )
                kept = decision[0] in _ACCEPTED
            finally:
                if not kept:
                    with suppress(Unavailable):  # then the next clean-up does it
                        await bodies.discard(stored.device, id)
        return decision

    def _why_unproven(self, check: SenderCheck) -> str:
        if check.scheme == "twilio" and not self.public_url:
            return "The signature is wrong. Twilio signs the URL, and this gateway was started without --public-url"
        return "The token is wrong" if check.scheme == "token" else "The signature is wrong"


def _is_accepted(hook: LiveHook, decision: Decision) -> bool:
    """Raise the rejection that a verdict stands for. Returns False if the cached hook is out of date."""
    verdict, limits = decision
    if verdict in _ACCEPTED:
        return True
    if verdict is Verdict.TOO_FAST:
        rate = limits.rate_of(hook.stored)
        remedy = "" if rate == limits.rate else ". The workflow's `rate` key can raise that"
        raise Rejection(429, f"More than {rate} requests a minute{remedy}", retry_after=math.ceil(60 / rate))
    if verdict is Verdict.TOO_LARGE:
        raise too_large(limits.max_body_of(hook.stored))
    if verdict is Verdict.FULL:
        raise Rejection(503, "The device's backlog is full", retry_after=60)
    return False


def _release_body(incoming: _Incoming) -> None:
    """A sender that waits for an answer holds no more than its connection."""
    incoming.reservation.give_back(len(incoming.delivery.body))
    incoming.delivery.forget_body()
    if incoming.spool:
        incoming.spool.close()


def _content(incoming: _Incoming, check: SenderCheck | None, waiting: WaitingSender | None) -> Request:
    """The part of the request that is passed on to the device."""
    query, token_header = incoming.delivery.query, ""
    if check and check.scheme == "token":
        token_header = check.header
        query = without_parameters(query, lambda name: name == check.query) if check.query else query
    headers = passed_on(incoming.request.raw_headers, token_header)
    return Request(
        check.scheme if check else None, query, headers, incoming.delivery.body, waiting.key if waiting else None
    )


def _check_headers(request: web.BaseRequest, hook: LiveHook, delivery: Delivery) -> web.Response | None:
    """Refuse, or answer a handshake, where that needs no body."""
    sender, check = hook.sender, hook.check
    raw = request.raw_headers
    if sum(map(len, chain.from_iterable(raw))) + 4 * len(raw) > MAX_HEADERS:
        raise Rejection(431, f"The headers are above {MAX_HEADERS // 1024} KiB")
    if check and (sender.get_handshake or sender.unsigned_handshake):
        handshake = {"GET": sender.get_handshake, "POST": sender.unsigned_handshake}.get(request.method)
        if handshake and (answer := handshake(delivery, check)) is not None:
            return _handshake_response(answer)
    if request.method != "POST":
        raise Rejection(405, "A hook takes only POST")
    if check and sender.proof:
        if not check.secrets:
            raise Rejection(503, "The hook's secret has no value yet", retry_after=60)
        sender.proof.precheck(delivery, time.time())
    return None


def _handshake_response(answer: str | dict[str, str]) -> web.Response:
    if isinstance(answer, dict):
        return json_response(200, answer)
    return web.Response(text=answer, headers={"X-Content-Type-Options": "nosniff"})
