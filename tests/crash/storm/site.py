"""What a storm hits: a gateway's nodes, a bridge, Dovecot and a receiver of webhooks, with a proxy on each line."""

import json
import random
import socket
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from tests.crash.storm import graphs
from tests.crash.storm.proxy import Proxy
from tests.crash.storm.stores import PostgresStore, SqliteStore
from tests.support.clocks import DAY, ShiftedClock
from tests.support.disks import small_disk
from tests.support.mail import Certificates, Dovecot
from tests.support.processes import BIN, BridgeProcess, GatewayProcess
from tests.support.receiver import Receiver
from tests.support.waiting import eventually

READY = b"Each run shows below"

# Its writes carry no key, and its document differs at each attempt: nothing would hide a second effect.
NOTE = """
import os, time
from kitewell.sdk.documents import Documents
from kitewell.sdk.tasks import Tasks

item = ctx.inputs.get("item") or ctx.inputs["fileName"].removesuffix(".txt")
task = Tasks(ctx).create(item, kind="storm")
if item.endswith("0"):
    Documents(ctx).add(os.urandom(9000), f"{item}.copy", announce=False)
time.sleep(0.02)
return Result(ok=True, summary=item, produced=[task])
"""
HOOK = """
on: {webhook: {max_body: 1MiB}}
steps:
  - {robot: note, inputs: {item: "${event.item}"}}
  - run: sleep 0.02; echo $KITEWELL_RUN_ID >> commands/$ITEM
    env: {ITEM: "${event.item}"}
"""
ASK = """
on: {webhook: {respond: {within: 1s, else: Later}}}
steps:
  - {robot: note, inputs: {item: "${event.item}"}}
  - respond: "Done: ${event.item}"
"""
SCHEDULE = """
on: {schedule: {cron: "* * DAYS * *", timezone: UTC}}
steps:
  - run: printf schedule-%s "$KITEWELL_SCHEDULED_AT"
  - {robot: note, inputs: {item: "${steps.step-1.output}"}}
""".replace("DAYS", ",".join(str(time.gmtime(time.time() + days * DAY).tm_mday) for days in (-1, 0, 1)))
CLOCK_JUMP = 380 * DAY
"""It leads to a day of the month without slots, so that only true slots are due."""


class Site:
    def __init__(self, folder, stack, megabytes, mount, postgres):
        self.disk = stack.enter_context(small_disk(folder / "disk", megabytes, mount))
        self.receiver = stack.enter_context(Receiver())
        self.dovecot = Dovecot(Certificates(folder))
        stack.callback(self.dovecot.remove)
        self.mailbox = self.dovecot.start().account()
        self.store = PostgresStore(stack, megabytes, mount) if postgres else SqliteStore(folder / "disk")
        self.gateways = [GatewayProcess(folder, self.store.location, f"gateway{n}") for n in range(self.store.nodes)]
        self.bridge = BridgeProcess(folder)
        self.inbox = self.bridge.folder / "inbox"
        self.inbox.mkdir()
        (self.bridge.folder / "commands").mkdir()
        self.state = folder / "disk" / "state"
        self.state.mkdir()
        self.database = self.state / "projects/default/project.db"
        (self.bridge.home / "state").symlink_to(self.state)
        self._api_port, *gateway_ports = _lasting_ports(1 + len(self.gateways))
        for gateway, port in zip(self.gateways, gateway_ports, strict=True):
            gateway.url = f"http://127.0.0.1:{port}"
            gateway.env["KITEWELL_GATEWAY_KEY"] = "key-of-the-storm"
        ports = {
            "senders": gateway_ports[0],
            "relay": gateway_ports[-1],  # of two nodes, each hears of the other's work only through the database
            "rest": self._api_port,
            "imap": self.dovecot.tls_port,
            "outbox": int(self.receiver.url.rpartition(":")[2]),
        }
        self.lines = {name: Proxy(port) for name, port in ports.items()} | self.store.lines
        for line in self.lines.values():
            stack.callback(line.close)
        self.servers = [self.bridge, *self.gateways]
        self.clock = ShiftedClock(folder, *self.servers)
        for server in self.servers:
            server.env |= self.disk.env
            stack.callback(lambda server=server: server.process and server.kill())

    def start_gateway(self, gateway):
        gateway.start("--rate", 10**6)

    def fill_disks(self, leaving):
        self.disk.fill(*self.servers, leaving=leaving)
        for disk in self.store.disks:
            disk.fill(leaving=leaving)

    def free_disks(self):
        self.disk.free(*self.servers)
        for disk in self.store.disks:
            disk.free()

    def start_bridge(self, wait=True):
        command = [BIN / "kitewell", "up", "--listen", f"127.0.0.1:{self._api_port}"]
        self._log_start = self.bridge.log_file.stat().st_size if self.bridge.process else 0
        self.bridge.launch(command, "")
        if wait:
            self.wait_for_bridge()

    def wait_for_bridge(self):
        def ready():
            assert self.bridge.process.poll() is None, self.bridge.log[-3000:]
            with open(self.bridge.log_file, "rb") as log:
                log.seek(self._log_start)
                return READY in log.read()

        eventually(ready)

    def age_clock_logs(self):
        """As after 30 days of running, from when on whatever looks old is pruned."""
        month = json.dumps([[time.time() - 30 * DAY, time.time()]])
        self.bridge.sql("UPDATE clock_logs SET spans = ?", month)

    def end_schedule(self):
        """Switch the schedule off once it is up to date, and give its last slot."""
        eventually(
            lambda: self.bridge.sql("SELECT 1 FROM schedule_cursors WHERE done_until >= ?", time.time() // 60 * 60)
        )
        self.bridge.workflow("minutes", SCHEDULE.replace("UTC", "UTC, enabled: false"))
        eventually(lambda: not self.bridge.sql("SELECT 1 FROM schedule_cursors"))
        return int(self.bridge.sql("SELECT max(scheduled_at) FROM agent_runs")[0][0])

    def payload_files(self):
        """Those of this bridge's runs. They lie outside its home, in memory that all programs share."""
        runs = {f"kitewell-{id}" for (id,) in self.bridge.sql("SELECT id FROM agent_runs")}
        return [path for path in Path("/dev/shm").glob("kitewell-*.payload") if path.stem.rpartition("-")[0] in runs]

    def mails_waiting(self):
        return sum(len(list(self.mailbox.maildir.glob(f"{folder}/*"))) for folder in ("new", "cur"))

    def open(self, slots):
        """Start everything, with a schedule that has `slots` minutes to catch up on."""
        bridge = self.bridge
        self._write_project()
        for gateway in self.gateways:
            self.start_gateway(gateway)
        bridge.use(self.lines["relay"], self.gateways[0].add_device())
        self.start_bridge()
        for name, value in {"mail": self.mailbox.password, "receiver": "whsec_c2VjcmV0"}.items():
            assert bridge.api("PUT", f"/secrets/{name}", {"value": value}).status < 300
        tokens = {id: bridge.url(id).rpartition("/")[2] for id in ("hook", "files", "ask")}
        self.hook_urls = {id: f"{self.lines['senders'].url}/{token}" for id, token in tokens.items()}
        scopes = ["events:write", "documents:write"]
        self.token = bridge.api("POST", "/tokens", {"name": "storm", "scopes": scopes, "expires": "never"}).json[
            "token"
        ]
        bridge.stop()
        self.age_clock_logs()
        self.first_slot = (int(time.time()) // 60 - slots + 1) * 60
        bridge.sql("UPDATE schedule_cursors SET done_until = ?1, furthest = ?1", self.first_slot - 1)
        self.start_bridge()

    def _write_project(self):
        imap = self.mailbox.settings(port=self.lines["imap"].port, tls="tls")
        receiver = {"url": self.lines["outbox"].url, "secret": "receiver", "events": "task.created", "timeout": "5s"}
        settings = {
            "folders": {"inbox": {"path": "inbox", "after": "move", "settle": "0.2s", "poll": "0.2s"}},
            "mailboxes": {"office": {"imap": imap, "since": "all", "move_to": "Done", "poll": "1s"}},
            "webhooks": {"receiver": receiver},
        }
        self.bridge.write("project.yaml", json.dumps(settings))
        inputs = {"item": "string (optional)", "fileName": "string (optional)"}
        self.bridge.robot("note", NOTE, triggers=["manual", "storm.item", "document.created"], inputs=inputs)
        self.bridge.workflow("hook", HOOK)
        self.bridge.workflow("files", "on: {webhook: {ingest: true}}\nsteps: [{run: 'true'}]")
        self.bridge.workflow("ask", ASK)
        self.bridge.workflow("minutes", SCHEDULE)
        graphs.install(self.bridge, self.lines["outbox"].url)


@contextmanager
def site_in(folder, megabytes, mount, postgres):
    with ExitStack() as stack:
        yield Site(folder, stack, megabytes, mount, postgres)


def _lasting_ports(count):
    """Below those that the system hands out, so that no other program gets one while its server is down."""
    ports = []
    while len(ports) < count:
        port = random.SystemRandom().randrange(20000, 32000)
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            ports += [port] * (port not in ports)
    return ports
