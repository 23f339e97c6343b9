"""Carries out one request, and reports any error as a sentence."""

import os
import sys
from contextlib import ExitStack

import msgspec

from kitewell.core.messages import Message
from kitewell.features.scanners.channel.messages import DriverMessage, End, Request

NO_SANE = Message(
    "SANE is not installed for Kitewell. Install it (Debian and Ubuntu: `sudo apt-get install libsane-dev gcc "
    "python3-dev`; Fedora: `sudo dnf install sane-backends-devel gcc python3-devel`; macOS: `brew install "
    "sane-backends`), and then `pip install 'kitewell[scan]'` in Kitewell's environment."
)


def main() -> None:
    request = msgspec.json.decode(sys.stdin.buffer.read(), type=Request, dec_hook=lambda kind, value: kind(value))
    with open(os.dup(1), "wb") as bridge, ExitStack() as closing:
        os.dup2(2, 1)  # so that what a driver prints does not mix with the messages

        def send(message: DriverMessage) -> None:
            bridge.write(msgspec.json.encode(message, enc_hook=Message.stored) + b"\n")
            bridge.flush()

        try:
            import sane
        except ImportError:
            return send(End(NO_SANE))
        from kitewell.features.scanners.channel.driver.devices import explain, list_devices
        from kitewell.features.scanners.channel.driver.feeding import Feeding

        try:
            sane.init()
            if request.action == "list":
                list_devices(request, send)
            elif request.action == "test":
                Feeding(request, send, closing).try_out()
            else:
                Feeding(request, send, closing).scan()
        except Exception as error:
            return send(End(explain(error)))
        # Before the device is closed, which is where many drivers crash or hang.
        return send(End())


main()
