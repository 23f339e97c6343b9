"""Prometheus metrics, on an address of their own since they name every tenant."""

import asyncio
import socket
import time
from collections.abc import Iterator
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass

from aiohttp import web
from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from kitewell_gateway.counts import CONNECTIONS, EVICTED, HOOK_MICROSECONDS, ROUTES, WAITING_POLLS, Counts
from kitewell_gateway.server import listening
from kitewell_gateway.store.interface import Device, Unavailable
from kitewell_gateway.store.store import Store

_PREFIX = "kitewell_gateway_"
_OF_DEVICE = {
    "last_contact": ("device_last_contact_timestamp_seconds", "When the device last polled, or 0."),
    "waiting": ("device_backlog_requests", "Requests that wait for the device."),
    "waiting_bytes": ("device_backlog_bytes", "Their size."),
}


@dataclass
class _Snapshot:
    counts: Counts
    devices: list[Device] | None

    def collect(self) -> Iterator[Metric]:
        total = self.counts.total
        answers = CounterMetricFamily(_PREFIX + "responses", "Answers of this node.", labels=["route", "status"])
        for route, start in ROUTES.items():
            for status in range(200, 600):
                if count := total(start + status):
                    answers.add_metric([route, str(status)], count)
        yield answers
        yield CounterMetricFamily(_PREFIX + "hook_seconds", "Time taken over senders.", total(HOOK_MICROSECONDS) / 1e6)
        yield CounterMetricFamily(_PREFIX + "evictions", "Idle connections closed to make room.", total(EVICTED))
        yield GaugeMetricFamily(_PREFIX + "connections", "Open connections.", total(CONNECTIONS))
        yield GaugeMetricFamily(_PREFIX + "waiting_polls", "Open polls.", total(WAITING_POLLS))
        yield GaugeMetricFamily(_PREFIX + "database_up", "Whether the database answers.", self.devices is not None)
        for attribute, (name, text) in _OF_DEVICE.items():
            family = GaugeMetricFamily(_PREFIX + name, text, labels=["tenant", "device"])
            for device in self.devices or ():
                if device.key_hash:
                    family.add_metric([device.ref.tenant, device.name], getattr(device, attribute) or 0)
            yield family
        yield from _of_bridges([device for device in self.devices or () if device.key_hash])


def _of_bridges(devices: list[Device]) -> list[Metric]:
    def gauge(name: str, text: str, *labels: str) -> GaugeMetricFamily:
        return GaugeMetricFamily(_PREFIX + name, text, labels=["tenant", "device", *labels])

    online = gauge("device_online", "Whether the device was heard just now.")
    attention = gauge("device_attention", "Things that need attention there, as last reported.")
    info = gauge("device_info", "The bridge's version, as last reported.", "version")
    for device in devices:
        labels = [device.ref.tenant, device.name]
        online.add_metric(labels, device.is_online(time.time()))
        if device.version:
            attention.add_metric(labels, device.attention or 0)
            info.add_metric([*labels, device.version], 1)
    return [online, attention, info]


def serve_metrics(store: Store, counts: Counts, listener: socket.socket) -> AbstractAsyncContextManager[None]:
    async def handle(request: web.BaseRequest) -> web.Response:
        if request.path != "/metrics":
            return web.Response(status=404, text="The metrics are at /metrics.")
        try:
            devices = await store.devices()
        except Unavailable:
            devices = None
        text = await asyncio.to_thread(generate_latest, _Snapshot(counts, devices))
        return web.Response(body=text, headers={"Content-Type": "text/plain; version=0.0.4; charset=utf-8"})

    return listening(handle, listener, 32, Counts())
