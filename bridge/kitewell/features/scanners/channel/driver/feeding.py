"""Takes the pages from a device, and puts each on disk before the next is fed."""

import time
from contextlib import ExitStack
from io import BytesIO
from pathlib import Path
from typing import Any

import sane
from PIL import Image

from kitewell.core.errors import KitewellError
from kitewell.core.messages import Message
from kitewell.features.scanners.channel.driver.devices import BUSY, DENIED, EMPTY, INVALID, Send, open_device
from kitewell.features.scanners.channel.driver.options import Options
from kitewell.features.scanners.channel.driver.setup import Setup, has_source, set_up
from kitewell.features.scanners.channel.messages import Progress, Remark, Request
from kitewell.features.scanners.channel.spool import add_sheet
from kitewell.features.scanners.settings import Source
from kitewell.formats.blank_pages import is_blank
from kitewell.formats.scan_pdf import Sheet

PAUSES = (0.25, 0.5, 1, 2)
JPEG_QUALITY = 85


class Feeding:
    def __init__(self, request: Request, send: Send, closing: ExitStack) -> None:
        self._request = request
        self._profile = request.profile
        self._send = send
        self._closing = closing
        self._pages = 0
        self._has_flatbed_too = False

    def try_out(self) -> None:
        device, setup = self._prepare(self._profile.source, start=False)
        self._send(
            Progress(
                Message(
                    "{device} is ready: {source}, {dpi:.0f} dpi, {mode}.",
                    device=device.devname,
                    source=setup.source,
                    dpi=setup.dpi,
                    mode=self._profile.mode,
                )
            )
        )

    def scan(self) -> None:
        try:
            self._scan(self._profile.source)
        except sane._sane.error as error:
            if not (str(error) == EMPTY and self._profile.source == "auto" and self._has_flatbed_too):
                raise
            self._closing.close()
            self._scan("flatbed")

    def _scan(self, source: Source) -> None:
        device, setup = self._prepare(source, start=True)
        try:
            while True:
                self._keep(device.snap(True), setup)
                if setup.source == "flatbed":
                    return
                if self._pages == self._profile.max_pages:
                    raise KitewellError(
                        "The scan stopped at `max_pages`, {pages}. Is the feeder empty?", pages=self._pages
                    )
                device.start()
        except sane._sane.error as error:
            if str(error) != EMPTY or not self._pages:
                raise
        if setup.source == "duplex" and self._pages % 2:
            self._send(Remark(Message("The number of pages is odd: check that no back side is missing.")))

    def _prepare(self, source: Source, start: bool) -> tuple[Any, Setup]:
        """Open and set up the device.

        Only this is retried, since no paper has moved yet. An idle scanner often fails once.
        """
        pauses = list(PAUSES)
        while True:
            starting = False
            try:
                device = open_device(self._request, self._closing, self._send)
                options = Options(device)
                chosen = source
                if source == "auto":
                    chosen = "feeder" if has_source(options, "feeder") else "flatbed"
                    self._has_flatbed_too = chosen == "feeder" and has_source(options, "flatbed")
                setup = set_up(options, self._profile, chosen)
                if starting := start:
                    self._closing.callback(device.cancel)
                    device.start()
            except sane._sane.error as error:
                if not pauses or str(error) == DENIED or (starting and str(error) not in (BUSY, INVALID)):
                    raise
                self._closing.close()
                self._send(Progress(Message("Trying again ({error})", error=error)))
                time.sleep(pauses.pop(0))
            else:
                for remark in setup.remarks:
                    self._send(Remark(remark))
                return device, setup

    def _keep(self, picture: Image.Image, setup: Setup) -> None:
        number, mode = self._pages + 1, self._profile.mode
        blank = self._profile.remove_blank and is_blank(picture, setup.dpi)
        if mode != "color" and picture.mode != "L":
            picture = picture.convert("L")
        if mode == "lineart":
            picture = picture.convert("1", dither=Image.Dither.NONE)
        kind, ending = ("PNG", "png") if mode == "lineart" else ("JPEG", "jpg")
        picture.save(content := BytesIO(), kind, quality=JPEG_QUALITY, dpi=(setup.dpi, setup.dpi))
        rotation = self._profile.rotate_back if setup.source == "duplex" and number % 2 == 0 else 0
        sheet = Sheet(f"{number:04}.{ending}", picture.mode, *picture.size, setup.dpi, blank, rotation)
        add_sheet(Path(self._request.spool), number, sheet, content.getvalue())
        self._pages = number
        self._send(
            Progress(Message("Page {page} (blank)", page=number) if blank else Message("Page {page}", page=number))
        )
