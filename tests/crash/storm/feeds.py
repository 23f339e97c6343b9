"""The senders. Each hands items to one channel as a real one would, and keeps count of what was accepted."""

import http.client
import json
import queue
import random
import threading
import time
from collections import Counter
from itertools import count

from kitewell_shared.protocol import MAX_BODY
from tests.support.mail import message
from tests.support.processes import write
from tests.support.web import send

CHANNELS = ("webhook", "once", "rest", "upload", "folder", "mail", "large", "file", "ask")
"""`once` is a webhook with no id, from a sender that never tries again. It sends a new item instead.

`large` is a webhook whose body is often above 512 KiB, `file` goes to a hook with `ingest`, and `ask` gets an answer.
"""
OTHERWISE = b"Later"


class Feeds:
    def __init__(self, site, seed):
        self._site = site
        self.accepted, self.unsure, self.errors = set(), set(), []
        self.answers = Counter()
        self._offered = 0
        self._closed = False
        self._queues = {channel: queue.Queue() for channel in CHANNELS}
        for channel in CHANNELS:
            chance = random.Random(f"{seed} {channel}")
            threading.Thread(target=self._feed, args=(channel, chance), daemon=True).start()

    def offer(self, total):
        """Hand out items until there have been so many."""
        for number in range(self._offered, total):
            turn, channel = divmod(number, len(CHANNELS))
            self._queues[CHANNELS[channel]].put(f"{CHANNELS[channel]}-{turn}")
        self._offered = total

    @property
    def waiting(self):
        return sum(items.unfinished_tasks for items in self._queues.values())

    def close(self):
        self._closed = True
        for items in self._queues.values():
            items.put(None)

    def _feed(self, channel, chance):
        items, hand_in = self._queues[channel], getattr(self, f"_{channel}")
        while (item := items.get()) and not self._closed:
            try:
                time.sleep(chance.uniform(0, 0.04))
                if channel == "once":
                    self._until_one_is_accepted(item)
                    continue
                for _ in range(2 if item.endswith("3") else 1):  # senders also repeat what was accepted
                    while not (self._closed or hand_in(item)):
                        time.sleep(0.1)
                self.accepted.add(item)
            except Exception as error:
                self.errors.append(f"{item}: {error!r}")
            finally:
                items.task_done()

    def _until_one_is_accepted(self, first):
        item, numbers = first, count(1)
        while not self._closed:
            if self._once(item):
                self.accepted.add(item)
                return
            self.unsure.add(item)
            item = f"{first}-{next(numbers)}"
            time.sleep(0.1)

    def _webhook(self, item):
        return _post(self._site.hook_urls["hook"], body_of(item), {"X-GitHub-Delivery": item})

    _large = _webhook

    def _file(self, item):
        headers, body = {"Idempotency-Key": item, "X-Filename": f"{item}.txt"}, content_of(item)
        if int(item.partition("-")[2]) % 2:
            headers["Content-Type"] = f"multipart/form-data; boundary={(boundary := time.time_ns())}"
            head = f'Content-Disposition: form-data; name="file"; filename="{item}.txt"'
            body = f"--{boundary}\r\n{head}\r\n\r\n{body}\r\n--{boundary}--\r\n"
        return _post(self._site.hook_urls["files"], body, headers)

    def _ask(self, item):
        if reply := _post(self._site.hook_urls["ask"], body_of(item), {"X-GitHub-Delivery": item}):
            assert reply.body in (f"Done: {item}".encode(), OTHERWISE), reply.body
            self.answers["by the gateway" if reply.body == OTHERWISE else "by the run"] += 1
        return reply

    def _once(self, item):
        return _post(self._site.hook_urls["hook"], body_of(item), {})

    def _rest(self, item):
        return self._api("events", json.dumps({"name": "storm.item", "payload": {"item": item}}), item)

    def _upload(self, item):
        return self._api("documents:ingest", content_of(item), item, **{"X-Filename": f"{item}.txt"})

    def _api(self, path, body, key, **headers):
        headers |= {"Authorization": f"Bearer {self._site.token}", "Idempotency-Key": key}
        return _post(f"{self._site.lines['rest'].url}/api/v1/{path}", body, headers)

    def _folder(self, item):
        return write(self._site.inbox / f"{item}.txt", content_of(item))

    def _mail(self, item):
        files = [(f"{item}.txt", content_of(item).encode(), "text/plain")]
        self._site.mailbox.fill([message(item, files=files, Message_ID=f"<{item}@example.com>")])
        return True


def content_of(item):
    return f"{item}\n" * 100 + _padding(item, item.startswith("file") and item.endswith("1"))


def body_of(item):
    return json.dumps({"item": item, "padding": _padding(item, item.startswith("large") and item[-1] in "0123")})


def _padding(item, is_large):
    """It differs for each item and at each place, so that parts cannot be mixed up unseen."""
    return random.Random(item).randbytes(MAX_BODY // 2 + 50_000).hex() if is_large else ""


def _post(url, body, headers):
    """The reply, if it was accepted. No fault is a reason to blame the sender, who would then give up."""
    try:
        reply = send(url, body.encode(), headers)
    except (OSError, http.client.HTTPException):
        return False
    assert reply.status in (200, 201, 202, 503, 507), (reply.status, reply.body)
    return reply.status < 300 and reply
