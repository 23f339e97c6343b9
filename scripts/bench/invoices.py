"""E-invoices from a folder to checked, and text PDFs against invoice2data.

Run it as `python -m scripts.bench.invoices`.
INVOICE2DATA_PYTHON names an interpreter that has invoice2data installed.
"""

import os
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

import psutil

from kitewell.formats.inspection import inspect
from scripts.bench.measuring import cpu_seconds
from tests.support.corpus import CORPUS
from tests.support.einvoices import cii, ubl
from tests.support.invoices import Printed
from tests.support.processes import BridgeProcess
from tests.support.waiting import eventually

ROUNDS = 9
"""Each takes a fraction of a second, so that a few would show the machine's noise."""
PEER = """
import logging, os, shutil, sys, tempfile, time
from invoice2data import extract_data
from invoice2data.extract.loader import read_templates
logging.disable()
templates = read_templates()
with tempfile.TemporaryDirectory() as folder:
    copies = [shutil.copy(file, folder) for file in sys.argv[1:]]  # it remembers the text of a path
    for files in (copies, sys.argv[1:]):
        began, cpu = time.perf_counter(), sum(os.times()[:4])
        for file in files:
            extract_data(file, templates=templates)
print(time.perf_counter() - began, sum(os.times()[:4]) - cpu)
"""


def e_invoices(count: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        (files := Path(folder, "files")).mkdir()
        for n in range(count):
            (files / f"{n}.xml").write_bytes((ubl, cii)[n % 2](number=f"RE-{n}", seller=f"Lieferant {n % 50} GmbH"))
        bridge = BridgeProcess(Path(folder)).start()
        try:
            began, process = time.monotonic(), psutil.Process(bridge.process.pid)
            before = cpu_seconds(process)
            bridge.write("project.yaml", f"folders: {{in: {{path: {files}, settle: 0s}}}}")
            bridge.get("/folders")
            eventually(lambda: bridge.sql("SELECT count(*) FROM invoices WHERE state = 'checked'") == [(count,)], 600)
            took, own = time.monotonic() - began, cpu_seconds(process) - before
            workers = sum(cpu_seconds(child) for child in process.children())
            runs = bridge.sql("SELECT count(*) FROM agent_runs")[0][0]
        finally:
            bridge.stop()
    print(
        f"{count:,} e-invoices from folder to checked: {count / took:.0f} a second, {runs / count:.1f} runs each; "
        f"CPU for each: {own / count * 1000:.1f} ms in the bridge, {workers / count * 1000:.1f} ms in its workers"
    )


def text_pdfs(name: str, files: list[Path]) -> None:
    """Both sides are warm, and read each file to its values; invoice2data has its own templates."""
    peer, ours, theirs = os.environ.get("INVOICE2DATA_PYTHON"), [], []
    for _ in range(ROUNDS):
        for _ in range(2):
            began, cpu = time.perf_counter(), time.process_time()
            for file in files:
                inspect(file, file.name)
        ours.append((time.perf_counter() - began, time.process_time() - cpu))
        if peer:
            theirs.append(tuple(map(float, subprocess.check_output([peer, "-c", PEER, *files]).split())))
    for index, clock in enumerate(("elapsed", "CPU")):
        own, other = (median(row[index] for row in rows or [(0, 0)]) / len(files) * 1000 for rows in (ours, theirs))
        versus = f"{other:.1f} ms, {other / own:.1f} times as long" if peer else "skipped"
        print(f"{len(files)} {name}, {clock}: {own:.1f} ms each; invoice2data: {versus}")


if __name__ == "__main__":
    e_invoices(1000)
    with tempfile.TemporaryDirectory() as scratch:
        for seed in range(1000, 1030):
            Path(scratch, f"{seed}.pdf").write_bytes(Printed(seed).pdf())
        text_pdfs("generated text PDFs", sorted(Path(scratch).iterdir()))
    if public := sorted(CORPUS.glob("*invoice-pdf/*/*.pdf")):
        text_pdfs("public PDFs", public)
