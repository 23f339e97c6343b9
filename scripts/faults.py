"""The fault harness's long form. It needs Dovecot, and root to fill a tmpfs in place of a limit on file size."""

import argparse
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from tests.crash.storm import Plan, storm


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=10_000, help="how many must be accepted")
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument(
        "--postgres", action="store_true", help="run two gateway nodes on PostgreSQL, and kill that too"
    )
    parser.add_argument("--no-mount", action="store_true", help="limit the size of files even as root")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="work in this new folder, which keeps the logs")
    options = parser.parse_args()
    plan = Plan(options.items, options.kills, options.seed, mount=not options.no_mount, postgres=options.postgres)
    began = time.monotonic()
    if options.keep:
        options.keep.mkdir()
    with tempfile.TemporaryDirectory() as folder:
        report = storm((options.keep or Path(folder)).resolve(), plan, lambda line: print(line, file=sys.stderr))
    print(f"Seed {plan.seed}, {time.monotonic() - began:.0f} s, with {report.disk} as the disk")
    counts = {
        f"Accepted {report.accepted.total():,}": report.accepted,
        "Faults": report.faults,
        "Repeated": report.repeats,
        "Answered": report.answers,
    }
    for title, counted in counts.items():
        print(f"{title}: {', '.join(f'{count:,} {name}' for name, count in sorted(counted.items())) or 'none'}")
    print(f"Runs retried by hand: {report.retried}")
    for promise, hits in report.findings.items():
        print(f"BROKEN: {promise} ({len(hits)}): {hits[:5]}")
    if not report.findings:
        print("Nothing was lost, doubled or left behind.")
    return bool(report.findings)


if __name__ == "__main__":
    sys.exit(main())
