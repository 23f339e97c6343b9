"""A mailbox on Dovecot: a backlog beside a plain imaplib loop, its memory, and the time from a new mail to its run.

python -m scripts.bench.mail [MAILS]
"""

import imaplib
import json
import os
import random
import sqlite3
import ssl
import statistics
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import psutil

from scripts.bench.measuring import cpu_seconds
from tests.support.mail import Account, Certificates, Dovecot, message
from tests.support.processes import BridgeProcess
from tests.support.waiting import eventually

ROUNDS = 3
LARGE_MAILS, LARGE_FILE = 20, 15_000_000


def backlog(dovecot: Dovecot, count: int, largest_file: int = 22_000) -> Account:
    """By default mails of 1 to 30 KiB."""
    chance, account = random.Random(1), dovecot.account()
    files = (chance.randbytes(chance.randrange(largest_file)) for _ in range(min(count, 50)))
    patterns = [message("#N#", "#N#", [("data.bin", file)]) for file in files]
    account.fill(chance.choice(patterns).replace(b"#N#", b"%d" % number) for number in range(count))
    with account.client() as client:
        client.select()
        client.fetch("1:*", "(RFC822.SIZE INTERNALDATE)")
    os.sync()
    return account


def plain_loop(account: Account, folder: Path, as_files: bool) -> float:
    """Fetches and commits one by one: into SQLite, or as a synced file with a row beside it."""
    folder.mkdir()
    context = ssl.create_default_context(cafile=account.server.certificates.ca_file)
    with closing(sqlite3.connect(folder / "plain.db")) as db:
        db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE mails (uid, raw)")
        began = time.perf_counter()
        with imaplib.IMAP4_SSL("127.0.0.1", account.server.tls_port, ssl_context=context) as client:
            client.login(account.user, account.password)
            client.select(readonly=True)
            for uid in client.uid("SEARCH", "ALL")[1][0].split():
                raw = client.uid("FETCH", uid, "(BODY.PEEK[])")[1][0][1]
                if as_files:
                    with open(folder / uid.decode(), "wb") as file:
                        file.write(raw)
                        file.flush()
                        os.fsync(file.fileno())
                with db:
                    db.execute("INSERT INTO mails VALUES (?, ?)", (int(uid), None if as_files else raw))
        return time.perf_counter() - began


def started(account: Account, folder: Path, **settings: object) -> BridgeProcess:
    folder.mkdir()
    bridge = BridgeProcess(folder).start()
    bridge.cli("secret", "set", "mail", input=account.password)
    bridge.write("project.yaml", json.dumps({"mailboxes": {"office": {"imap": account.settings(), **settings}}}))
    return bridge


def kitewell(account: Account, folder: Path, count: int) -> tuple[float, float, float]:
    """Seconds, the bridge's CPU seconds and its peak MiB, until all is stored. mail-accept runs meanwhile."""
    bridge = started(account, folder, since="all", enabled=False)
    try:
        process, peak = psutil.Process(bridge.process.pid), 0
        bridge.cli("mail", "test")
        bridge.write("project.yaml", (bridge.folder / "project.yaml").read_text().replace("false", "true"))
        began, used = time.perf_counter(), cpu_seconds(process)
        bridge.get("/mailboxes")  # which reads the file at once
        with closing(sqlite3.connect(bridge.home / "state/projects/default/project.db")) as db:
            while (db.execute("SELECT max(seq) FROM mails").fetchone()[0] or 0) < count:
                peak = max(peak, process.memory_info().rss)
                time.sleep(0.02)
        return time.perf_counter() - began, cpu_seconds(process) - used, peak / 1024**2
    finally:
        bridge.kill()


def latency(account: Account, folder: Path) -> list[float]:
    bridge, seconds = started(account, folder), []
    sql = "SELECT started_at FROM agent_runs WHERE target = 'mail-accept' AND started_at ORDER BY seq"
    try:
        eventually(lambda: bridge.sql("SELECT 1 FROM mailbox_cursors WHERE numbering NOT NULL"))
        for number in range(10):
            time.sleep(0.3)
            sent = time.time()
            account.deliver(message())
            seconds.append(eventually(lambda number=number: bridge.sql(sql)[number:])[0][0] - sent)
    finally:
        bridge.kill()
    return seconds


def main(count: int) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        dovecot = Dovecot(Certificates(folder))
        try:
            account, small = backlog(dovecot.start(), count), backlog(dovecot, count // 10)
            rounds = [
                (
                    plain_loop(account, folder / f"rows{n}", False),
                    plain_loop(account, folder / f"files{n}", True),
                    *kitewell(account, folder / f"ours{n}", count),
                )
                for n in range(ROUNDS)
            ]
            rows, files, ours, cpu, peak = map(statistics.median, zip(*rounds, strict=True))
            print(f"Backlog of {count}: Kitewell {ours:.2f} s ({cpu:.2f} s of CPU), peak {peak:.0f} MiB")
            print(f"  imaplib into SQLite {rows:.2f} s: Kitewell is {rows / ours:.2f}× as fast")
            print(f"  imaplib into files  {files:.2f} s: Kitewell is {files / ours:.2f}× as fast")
            ours, _, peak = kitewell(small, folder / "small", count // 10)
            print(f"Backlog of {count // 10}: Kitewell {ours:.2f} s, peak {peak:.0f} MiB")
            large = backlog(dovecot, LARGE_MAILS, LARGE_FILE)
            rows = plain_loop(large, folder / "large rows", False)
            ours, _, peak = kitewell(large, folder / "large", LARGE_MAILS)
            print(f"{LARGE_MAILS} mails of up to 20 MB: Kitewell {ours:.2f} s, peak {peak:.0f} MiB")
            print(f"  imaplib into SQLite {rows:.2f} s: Kitewell is {rows / ours:.2f}× as fast")
            seconds = latency(dovecot.account(), folder / "latency")
            print(f"New mail to its run: median {statistics.median(seconds):.2f} s, longest {max(seconds):.2f} s")
        finally:
            dovecot.remove()


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 5000)
