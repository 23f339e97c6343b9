"""The senders. Each hands items to one channel as a real one would, and keeps count of what was accepted."""

import http.client
import json
import queue
import random
import threading
import time
from itertools import count

from tests.support.mail import message
from tests.support.processes import write
from tests.support.web import send

CHANNELS = ("webhook", "once", "rest", "upload", "folder", "mail")
"""`once` is a webhook with no id, from a sender that never tries again. It sends a new item instead."""


class Feeds:
    def __init__(self, site, seed):
        self._site = site
        self.accepted, self.unsure, self.errors = set(), set(), []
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
        return _post(self._site.hook_url, json.dumps({"item": item}), {"X-GitHub-Delivery": item})

    def _once(self, item):
        return _post(self._site.hook_url, json.dumps({"item": item}), {})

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
    return f"{item}\n" * 100


def _post(url, body, headers):
    """Whether it was accepted. No fault is a reason to blame the sender, who would then give up."""
    try:
        reply = send(url, body.encode(), headers)
    except (OSError, http.client.HTTPException):
        return False
    assert reply.status in (200, 201, 202, 503, 507), (reply.status, reply.body)
    return reply.status < 300
