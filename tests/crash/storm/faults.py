"""What goes wrong, and when."""

import json
import sqlite3
import time
from collections import Counter
from contextlib import closing, suppress
from functools import partial

import psutil

from tests.crash.storm.rot import damage_a_content
from tests.crash.storm.site import CLOCK_JUMP
from tests.support.waiting import eventually

_HIT_TWICE = "SELECT 1 FROM run_steps WHERE finished_at IS NULL AND state IN ('queued', 'running') AND interrupts >= 2"


class Faults:
    def __init__(self, site, chance):
        self._site, self._chance = site, chance
        self.counts = Counter()
        self._kills, self._troubles = [], []
        self._damaged = set()

    def strike(self):
        """One kill, and mostly some other trouble around it. Each kind comes once before any comes again."""
        kills = [self._kill_bridge, self._kill_gateway, self._kill_workers, self._kill_bridge_twice]
        kills += [self._kill_database] if self._site.store.server else []
        troubles = [self._cut, self._stall, self._fill_disk, self._lose_answers]
        if not self._kills:
            self._damage_content()
            self._move_clock()
        self._kills = self._kills or self._chance.sample(kills, len(kills))
        self._troubles = self._troubles or self._chance.sample(troubles, len(troubles))
        # A step that is cut off five times waits for its owner by design, so one that was hit twice may end first.
        eventually(lambda: not self._site.bridge.sql(_HIT_TWICE))
        self._pause(0.3)
        self._troubles.pop()()
        self._pause(0.3)
        self._kills.pop()()

    @property
    def kills(self):
        return sum(count for name, count in self.counts.items() if name.startswith("kills"))

    def _pause(self, longest):
        time.sleep(self._chance.uniform(0, longest))

    def _damage_content(self):
        damage = partial(damage_a_content, self._site, self._chance, self._damaged)
        self.counts["contents damaged"] += damage() if self._damaged else eventually(damage)

    def _kill(self, server, name):
        assert server.process.poll() is None, f"The {name} has ended by itself:\n{server.log[-3000:]}"
        server.kill()
        self.counts[f"kills of the {name}"] += 1

    def _kill_bridge(self):
        self._kill(self._site.bridge, "bridge")
        self._site.start_bridge()

    def _kill_bridge_twice(self):
        """The second time while it starts and recovers."""
        self._kill(self._site.bridge, "bridge")
        self._site.start_bridge(wait=False)
        self._pause(1.5)
        self._kill_bridge()

    def _kill_gateway(self):
        gateway = self._chance.choice(self._site.gateways)
        self._kill(gateway, "gateway")
        self._site.start_gateway(gateway)

    def _kill_database(self):
        self._site.store.server.crash()
        self.counts["kills of the database"] += 1
        self._pause(1)
        self._site.store.server.start()

    def _kill_workers(self):
        hit = False
        for child in psutil.Process(self._site.bridge.process.pid).children():
            with suppress(psutil.Error):
                if "worker-" in child.cwd():
                    child.kill()
                    hit = True
        self.counts["kills of all workers"] += hit

    def _lines(self):
        return self._chance.sample(list(self._site.lines.values()), 3)

    def _cut(self):
        for line in self._lines():
            line.cut()
            self.counts["lines cut"] += 1

    def _stall(self, ways=("requests", "answers"), then_cut=False):
        lines = self._lines()
        for line in lines:
            line.stall(*ways)
        self._pause(1)
        for line in lines:
            if then_cut:
                line.cut()
            line.resume()
            self.counts["answers lost" if then_cut else "lines stalled"] += 1

    def _lose_answers(self):
        self._stall(["answers"], then_cut=True)

    def _move_clock(self):
        """For the bridge and the gateways, while requests wait there: ahead, or back at every second time.

        Half the time the bridge is also killed, and starts with the wrong clock.
        """
        site, moves = self._site, self.counts["clock jumps"]
        site.lines["relay"].stall("requests", "answers")
        self._set_clock(-CLOCK_JUMP if moves % 2 else CLOCK_JUMP)
        if self._chance.random() < 0.5:
            self._kill_bridge()
        self._pause(1)
        self._set_clock(0)
        site.lines["relay"].resume()
        self.counts["clock jumps"] += 1

    def _set_clock(self, shift):
        def noticed():
            [(spans,)] = self._site.bridge.sql("SELECT spans FROM clock_logs WHERE purpose = 'history'")
            return abs(json.loads(spans)[-1][1] - time.time() - shift) < 3600

        self._site.clock.shift(shift)
        eventually(noticed)

    def _fill_disk(self):
        """Half the time the bridge is also killed, and starts while the disk is full."""
        site = self._site
        for path in (site.database, *site.store.files):  # a WAL that is being written over again needs no room
            with closing(sqlite3.connect(path, timeout=0.5)) as db:
                db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        site.fill_disks(leaving=self._chance.choice([0, 0, 2**14, 2**17]))
        self.counts["full disks"] += 1
        self._pause(1)
        if restarts := self._chance.random() < 0.5:
            self._kill(site.bridge, "bridge")
            site.start_bridge(wait=False)
            self._pause(3)
        site.free_disks()
        if restarts:
            site.wait_for_bridge()
