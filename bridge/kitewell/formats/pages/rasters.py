"""The pages of a PDF or a picture file as pictures."""

import math
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from pi_heif import register_heif_opener
from PIL import Image, ImageOps

from kitewell.core.errors import Invalid, NotFound, TooLarge
from kitewell.formats.pages import pdf
from kitewell.formats.pages.deadlines import deadlines

MAX_PIXELS = 80_000_000
"""A3 at 600 dpi has 70 million."""
_FORMATS = ("PNG", "JPEG", "TIFF", "GIF", "BMP", "WEBP", "AVIF", "HEIF")


@contextmanager
def _picture(path: Path) -> Iterator[Image.Image]:
    too_large = TooLarge(
        "A page can have up to {max_pixels} million pixels. Scan it at a lower resolution.",
        max_pixels=MAX_PIXELS // 10**6,
    )
    register_heif_opener()
    try:
        with Image.open(path, formats=_FORMATS) as picture:
            yield picture
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise too_large from None
    except (OSError, SyntaxError, ValueError, EOFError, TypeError, RuntimeError):
        raise Invalid("The picture is damaged and cannot be opened. Scan or save it again.") from None


def page_count(path: Path, media_type: str) -> int:
    if media_type == "application/pdf":
        with pdf.opened(path) as document:
            return len(document)
    with _picture(path) as picture:
        count: int = getattr(picture, "n_frames", 1) if picture.format == "TIFF" else 1
    if count > pdf.MAX_PAGES:
        raise TooLarge(
            "The file has {count:,} pages, and up to {max_pages:,} are read. Split it.",
            count=count,
            max_pages=pdf.MAX_PAGES,
        )
    return count


def page_picture(path: Path, media_type: str, index: int, longest: int, mode: str = "L") -> Image.Image:
    """A page on white, upright as its file says, with `longest` pixels along a page of a usual shape."""
    if not 0 <= index < (count := page_count(path, media_type)):
        raise NotFound("There is no page {index}: the document has {count}.", index=index + 1, count=count)
    if media_type == "application/pdf":
        with pdf.opened(path) as document, deadlines.page(path, index), closing(document[index]) as page:
            scale = _scale(page.get_width(), page.get_height(), longest)
            with closing(page.render(scale=scale, grayscale=mode == "L")) as bitmap:
                rendered: Image.Image = bitmap.to_pil().convert(mode)
                return rendered
    with _picture(path) as picture:
        picture.seek(index)
        if picture.width * picture.height > MAX_PIXELS:
            raise Image.DecompressionBombError
        across, down = (float(dots) for dots in picture.info.get("dpi", (1, 1)))
        flat = _on_white(ImageOps.exif_transpose(picture)).convert(mode)
    height = flat.height * (across / down if down > 0 and 1.5 < across / down < 2.5 else 1)  # a fax's tall pixels
    scale = min(_scale(flat.width, height, longest), 2)
    return flat.resize((math.ceil(flat.width * scale), math.ceil(height * scale)), Image.Resampling.BICUBIC)


def _scale(width: float, height: float, longest: int) -> float:
    """The scale factor, chosen by area so that a long till roll keeps the size of its letters."""
    return min(longest / math.sqrt(max(width * height, 1) * math.sqrt(2)), 4 * longest / max(width, height, 1))


def _on_white(picture: Image.Image) -> Image.Image:
    if picture.mode.startswith("I"):
        return picture.convert("I").point(lambda value: value / 256)
    if not picture.has_transparency_data:
        return picture
    return Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture.convert("RGBA"))
