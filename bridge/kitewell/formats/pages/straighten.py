"""Making a scanned page easy for Tesseract to read: even paper, level lines, and no table rules."""

import re
from itertools import pairwise

from PIL import Image, ImageChops, ImageFilter, ImageOps, ImageStat

_BOX = Image.Resampling.BOX
_LONG_RUN = re.compile(b"\1{50,}")


def cleaned(page: Image.Image, angle: float) -> Image.Image:
    if angle:
        paper = ImageStat.Stat(page.reduce(4)).median[0]
        page = page.rotate(angle, Image.Resampling.BICUBIC, expand=True, fillcolor=paper)
    return _without_rules(_evened(_without_bands(page)))


def _evened(page: Image.Image) -> Image.Image:
    """Tinted paper, shadows and shaded rows become white, and grey letters darker."""
    paper = page.reduce(8).filter(ImageFilter.MaxFilter(5)).filter(ImageFilter.MinFilter(3))
    ink = ImageChops.subtract(paper.resize(page.size, Image.Resampling.BILINEAR), page)
    return ImageOps.autocontrast(ImageChops.invert(ink)).point(lambda value: 255 * (value / 255) ** 1.5)


def _without_bands(page: Image.Image) -> Image.Image:
    """Light letters on a dark band, as totals often are, become dark on white."""
    small = page.reduce(3)
    limit = min(165, 0.66 * ImageStat.Stat(small).median[0])
    dark = small.point(lambda value: value < limit)
    pixels, width = dark.tobytes(), dark.width
    bands: list[tuple[int, int, int, int]] = []
    for top in range(dark.height):
        for run in _LONG_RUN.finditer(pixels[top * width : (top + 1) * width]):
            left, right = run.span()
            if any(x - 2 <= left and right <= r + 2 and top < b for x, _, r, b in bands):
                continue
            edges = (pixels[top * width + x :: width] for x in (left + 1, right - 2))
            box = (left, top, right, top + min(len(edge) - len(edge.lstrip(b"\1")) for edge in edges))
            if box[3] - top >= 10 and ImageStat.Stat(dark.crop(box)).mean[0] > 0.6 and len(bands) < 200:
                bands.append(box)
    plain = page.copy()
    for left, top, right, bottom in bands:
        band = page.crop((3 * left + 3, 3 * top + 3, 3 * right - 3, 3 * bottom - 3))
        ground = ImageStat.Stat(band).median[0]
        plain.paste(255, (3 * left - 4, 3 * top - 4, 3 * right + 4, 3 * bottom + 4))
        shades = [max(0, 255 - 255 * abs(value - ground) // max(255 - ground, 90)) for value in range(256)]
        plain.paste(band.point(shades), (3 * left + 3, 3 * top + 3))
    return plain


def has_ink(page: Image.Image) -> bool:
    darkest, lightest = ImageStat.Stat(page.reduce(3)).extrema[0]
    return lightest - darkest > 40


def skew(page: Image.Image) -> float:
    """The turn of up to 10 degrees that makes the lines horizontal, or vertical if the page is on its side."""
    ink = ImageOps.invert(page.reduce(max(1, max(page.size) // 750)))
    blank = ImageStat.Stat(ink).median[0]

    def sharpness(angle: float) -> float:
        turned = ink.rotate(angle, fillcolor=blank)
        profiles = (turned.resize(size, _BOX).tobytes() for size in ((1, ink.height), (ink.width, 1)))
        return max(sum((a - b) ** 2 for a, b in pairwise(profile)) for profile in profiles)

    best = max(sorted(range(-10, 11), key=abs), key=sharpness)
    angle = max((best + step / 7 for step in sorted(range(-4, 5), key=abs)), key=sharpness)
    return 0 if abs(angle) < 0.2 else angle


def _without_rules(page: Image.Image) -> Image.Image:
    """Remove a table's lines. Tesseract takes them for letters, or drops the cells between them."""
    ink = page.point(lambda value: 255 if value < 190 else 0)
    run = max(page.size) // 60
    for across, down in ((run, 1), (1, run)):
        solid = ink.reduce((across, down)).point(lambda value: 255 if value > 250 else 0)
        shifts = [ImageChops.offset(solid, *((step, 0) if down == 1 else (0, step))) for step in (1, -1)]
        long = ImageChops.multiply(solid, ImageChops.lighter(*shifts))
        for step in (1, -1):
            long = ImageChops.lighter(long, ImageChops.offset(long, step, 0))
            long = ImageChops.lighter(long, ImageChops.offset(long, 0, step))
        mask = long.resize((long.width * across, long.height * down), Image.Resampling.NEAREST)
        page = ImageChops.lighter(page, mask.crop((0, 0, *page.size)))
    return page
