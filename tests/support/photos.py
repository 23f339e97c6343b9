"""Till receipts, and photos of pages as a phone takes them."""

import io
import random

import numpy as np
from PIL import Image, ImageChops, ImageFilter
from reportlab.pdfgen.canvas import Canvas

BAKERY = """Bäckerei Morgenrot
Lindenstraße 4
50674 Köln
Roggenbrot\t4,20 B
2 x Kaffee\t5,80 A
SUMME EUR\t10,00
Geg. BAR\t20,00
Rückgeld\t10,00
MwSt  Netto  Steuer  Brutto
A 19%  4,87  0,93  5,80
B 7%  3,93  0,27  4,20
14.03.2026 08:12  Kasse 2
Vielen Dank für Ihren Einkauf"""


def roll(text):
    """A PDF of a till roll. What follows a tab stands at the right edge."""
    lines = text.splitlines()
    canvas = Canvas(content := io.BytesIO(), pagesize=(226, 40 + 12 * len(lines)))
    canvas.setFont("Courier-Bold", 9)
    for number, line in enumerate(lines):
        left, _, right = line.partition("\t")
        canvas.drawString(10, y := 12 * (len(lines) - number) + 12, left)
        canvas.drawRightString(216, y, right)
    canvas.save()
    return content.getvalue()


def photo(page, corners, size=(1200, 1600), table=90):
    """The page lying on a table in uneven light, with its corners at these shares of the picture."""
    wanted = [(x * size[0], y * size[1]) for x, y in corners]
    own = [(0, 0), (page.width, 0), page.size, (0, page.height)]
    rows = [
        row
        for (x, y), (u, v) in zip(wanted, own, strict=True)
        for row in ((x, y, 1, 0, 0, 0, -u * x, -u * y), (0, 0, 0, x, y, 1, -v * x, -v * y))
    ]
    terms = np.linalg.solve(rows, np.ravel(own)).tolist()
    picture = page.transform(size, Image.Transform.PERSPECTIVE, terms, Image.Resampling.BICUBIC, fillcolor=table)
    light = Image.linear_gradient("L").resize(size).point(lambda value: 235 - value // 4)
    grain = Image.frombytes("L", size, random.Random(1).randbytes(size[0] * size[1])).point(lambda value: value // 20)
    return ImageChops.subtract(ImageChops.multiply(picture, light), grain).filter(ImageFilter.GaussianBlur(0.6))
