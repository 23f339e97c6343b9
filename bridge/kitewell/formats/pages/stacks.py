"""Copying pages into a new file: some of a PDF's or a TIFF's without loss, or all of several files as one PDF."""

import re
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from io import BytesIO
from pathlib import Path

import pypdfium2
from PIL import Image, TiffImagePlugin

from kitewell.core.errors import TooLarge
from kitewell.formats.blank_pages import is_blank
from kitewell.formats.pages import pdf, rasters
from kitewell.formats.pages.deadlines import deadlines
from kitewell.formats.separators import page_picture

_A4_INCHES = 11.7
_PICTURE_PIXELS = 3508
"""Along an A4 page at 300 dpi."""
_RANDOM_ID = re.compile(rb"/ID ?\[[^\]]*\]")


class PdfStack:
    ending = "pdf"

    def __init__(self, path: Path) -> None:
        self._path = path
        self._pdf = pypdfium2.PdfDocument(path)
        self.close = self._pdf.close

    def __len__(self) -> int:
        return len(self._pdf)

    def is_blank(self, number: int) -> bool:
        with deadlines.page(self._path, number), closing(self._pdf[number]) as page:
            picture = page_picture(page)
            return is_blank(picture, max(picture.size) / max(*page.get_size(), 1) * 72)

    def write(self, pages: list[int], path: Path) -> None:
        """The same pages give the same bytes, with no date and no id, so that a repeat makes no second document."""
        pypdfium2.raw.FPDF_SetSandBoxPolicy(pypdfium2.raw.FPDF_POLICY_MACHINETIME_ACCESS, False)
        with closing(pypdfium2.PdfDocument.new()) as part:
            part.import_pages(self._pdf, pages)
            part.save(saved := BytesIO())
        body, word, trailer = saved.getvalue().rpartition(b"trailer")
        path.write_bytes(body + word + _RANDOM_ID.sub(b"", trailer))


class TiffStack:
    ending = "tif"

    def __init__(self, path: Path) -> None:
        self._tiff = TiffImagePlugin.TiffImageFile(path)
        self.close = self._tiff.close

    def __len__(self) -> int:
        return self._tiff.n_frames

    def is_blank(self, number: int) -> bool:
        picture = self._page(number)
        return is_blank(picture, max(picture.size) / _A4_INCHES)  # feeders' own tags are often wrong

    def write(self, pages: list[int], path: Path) -> None:
        with TiffImagePlugin.AppendingTiffWriter(path, new=True) as part:
            for picture in map(self._page, pages):
                tags = {"dpi": picture.info["dpi"]} if "dpi" in picture.info else {}
                picture.save(part, "TIFF", compression="group4" if picture.mode == "1" else "tiff_lzw", **tags)
                part.newFrame()

    def _page(self, number: int) -> Image.Image:
        self._tiff.seek(number)
        return self._tiff.copy()


@contextmanager
def as_pdf(path: Path, media_type: str) -> Iterator[pypdfium2.PdfDocument]:
    """A PDF as it is. A picture's pages are drawn upright, each with the area of an A4 page."""
    if media_type == "application/pdf":
        with pdf.opened(path) as document:
            yield document
        return
    with closing(pypdfium2.PdfDocument.new()) as document:
        for index in range(rasters.page_count(path, media_type)):
            picture = rasters.page_picture(path, media_type, index, _PICTURE_PIXELS, "RGB")
            picture.save(jpeg := BytesIO(), "JPEG", quality=85)
            scale = 72 * _A4_INCHES / (picture.width * picture.height * 2**0.5) ** 0.5
            width, height = picture.width * scale, picture.height * scale
            image = pypdfium2.PdfImage.new(document)
            image.load_jpeg(BytesIO(jpeg.getvalue()), inline=True)
            image.set_matrix(pypdfium2.PdfMatrix().scale(width, height))
            with closing(document.new_page(width, height)) as page:
                page.insert_obj(image)
                page.gen_content()
        yield document


def join_as_pdf(files: Sequence[tuple[Path, str]], target: Path) -> int:
    """Write the pages of these files, each with its media type, as one PDF. Returns their number."""
    if (count := sum(rasters.page_count(*file) for file in files)) > pdf.MAX_PAGES:
        raise TooLarge("Together they have more than {most:,} pages.", most=pdf.MAX_PAGES)
    with closing(pypdfium2.PdfDocument.new()) as joined:
        for file in files:
            with as_pdf(*file) as source:
                joined.import_pages(source)
        joined.save(target)
    return count
