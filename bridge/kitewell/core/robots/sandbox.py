"""What a worker may access, and the command that starts it in that sandbox."""

import json
import os
import shutil
import site
import sys
import zoneinfo
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

import msgspec

import kitewell
import kitewell_shared
from kitewell.core.config.home import ProjectPaths
from kitewell.core.config.robots import RobotSettings
from kitewell.core.robots.confine import Confinement

_SYSTEM = """/usr /bin /sbin /lib /lib32 /lib64 /nix/store /etc/alternatives /etc/ld.so.cache /etc/localtime /etc/fonts
    /etc/mime.types /etc/ssl/openssl.cnf /var/cache/fontconfig /sys/devices/system/cpu /proc/cpuinfo /dev/urandom
    /dev/random /dev/zero /System /Library/Frameworks /Library/Fonts /opt/homebrew /private/var/db/timezone"""
_FOR_NETWORK = """/etc/resolv.conf /etc/hosts /etc/nsswitch.conf /etc/gai.conf /etc/services /etc/ssl/certs /etc/pki/tls
    /etc/ca-certificates /etc/pki/ca-trust /etc/ssl/cert.pem"""
_PATH = "/usr/local/bin:/usr/bin:/bin:/opt/homebrew/bin"
_BOOT = (
    "import gc, sys; gc.disable(); sys.path += sys.argv[2:];"
    "sys.modules['typing_extensions'] = None; import msgspec; del sys.modules['typing_extensions'];"
    "from kitewell.core.robots.confine import main; main(sys.argv[1])"
)
"""The collector has nothing to find while modules load. msgspec does not need typing_extensions, but would import it
and `inspect` if it could, which takes a quarter of a worker's start."""


@cache
@cache
def available() -> bool:
    if sys.platform == "linux":
        from kitewell.core.robots import linux

        return linux.available()
    return sys.platform == "darwin" and shutil.which("sandbox-exec") is not None


def worker_command(paths: ProjectPaths, code: Path | None, scratch: Path, grants: RobotSettings) -> list[str]:
    """The command that starts a worker. `code` is a third-party robot's folder, or None for the built-in robots."""
    projects = paths.folder.parent.resolve()

    def granted(given: Iterable[Path]) -> Iterator[str]:
        """Granting a folder above the projects does not grant them, but a path inside a project can be granted."""
        for path in given:
            inside = projects in Path(os.path.realpath(path)).parents
            yield from _excluding([path] if inside else map(Path, _excluding([path], projects)), paths.home_state)

    confinement = Confinement(
        code=str(code) if code else None,
        scratch=str(scratch),
        memory=grants.memory_mb * 1024**2,
        sandboxed=not grants.trusted and available(),
        read=[
            *_common(projects, paths.home_state, grants.network),
            *granted([*map(paths.resolve, grants.read), *filter(None, [code])]),
        ],
        write=[*granted(map(paths.resolve, grants.write)), str(scratch), os.devnull],
        network=grants.network,
    )
    if confinement.sandboxed and sys.platform == "linux":
        from kitewell.core.robots import linux, seccomp

        confinement.landlock = linux.landlock_version()
        confinement.seccomp = seccomp.program(confinement.landlock, grants.network)
    spec = msgspec.json.encode(confinement).decode()
    command = [sys.executable, "-I", "-S", "-B", "-X", "utf8", "-c", _BOOT, spec, *_import_path()]
    if confinement.sandboxed and sys.platform == "darwin":
        return ["sandbox-exec", "-p", _seatbelt_profile(confinement), *command]
    return command


def worker_environment(scratch: Path) -> dict[str, str]:
    """A worker's environment. It inherits only the time zone and, on Windows, what a program needs to start."""
    kept = ("TZ", "SYSTEMROOT", "PATH", "PATHEXT") if sys.platform == "win32" else ("TZ",)
    own = dict.fromkeys(("HOME", "TMPDIR", "TEMP"), str(scratch)) | {"PATH": _PATH, "LANG": "C.UTF-8"}
    return own | {name: os.environ[name] for name in kept if name in os.environ}


def _common(projects: Path, state: Path, network: bool) -> Iterator[str]:
    """The system's programs, the interpreter, its libraries, and its time zones, which conda keeps to itself."""
    interpreter = [Path(prefix, part) for prefix in {sys.prefix, sys.base_prefix} for part in ("bin", "lib", "lib64")]
    system = filter(os.path.exists, [*_SYSTEM.split(), *(_FOR_NETWORK.split() if network else ()), *zoneinfo.TZPATH])
    common = [*map(Path, system), *interpreter, Path(sys.prefix, "pyvenv.cfg"), *map(Path, _import_path())]
    return _excluding(map(Path, _excluding(common, projects)), state)


@cache
def _import_path() -> list[str]:
    """Where Kitewell and its libraries are. `sys.path` would also bring the folder that the bridge was started in."""
    packages = [str(Path(str(package.__file__)).parent.parent) for package in (kitewell, kitewell_shared, msgspec)]
    users = [site.getusersitepackages()] if site.ENABLE_USER_SITE else []
    return list(dict.fromkeys([*packages, *site.getsitepackages(), *users]))


def _excluding(paths: Iterable[Path], hidden: Path) -> Iterator[str]:
    """The paths without `hidden`. A rule covers all below it, so a folder above `hidden` is replaced by its entries."""
    for path in paths:
        real = Path(os.path.realpath(path))
        if real.parts == hidden.parts[: min(len(real.parts), len(hidden.parts) - 1)]:
            with suppress(PermissionError):
                yield from _excluding([entry for entry in real.iterdir() if not entry.is_symlink()], hidden)
        elif real.parts[: len(hidden.parts)] != hidden.parts:
            yield str(real)


def _seatbelt_profile(confinement: Confinement) -> str:
    def subpaths(paths: list[str]) -> str:
        return " ".join(f"(subpath {json.dumps(path, ensure_ascii=False)})" for path in paths)

    network = '(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder")) (allow system-socket)'
    return (
        '(version 1) (deny default) (import "system.sb") (deny network*)'
        " (allow process-fork sysctl-read file-read-metadata) (allow signal (target same-sandbox))"
        f" (allow file-read* process-exec {subpaths([*confinement.read, *confinement.write, sys.base_prefix])})"
        f" (allow file-write* {subpaths(confinement.write)}) {network if confinement.network else ''}"
    )
