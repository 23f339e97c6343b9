"""Reading a page's picture with PP-OCR: one model finds the lines of text, and another reads each line.

The models come in rapidocr's wheel. Its code is not imported, since that can download other models, and gives no
certainty for each character.
"""

import os

# Before the imports below, which read them. OpenBLAS would reserve memory for each core, and is hardly used.
os.environ["ORT_DISABLE_TELEMETRY"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import math
import re
from collections.abc import Iterator
from functools import cache
from importlib.metadata import distribution
from statistics import median
from typing import NamedTuple

import cv2
import numpy as np
import onnxruntime
from PIL import Image

from kitewell.formats.pages import flatten
from kitewell.formats.pages.flatten import Array
from kitewell.formats.pages.layout import Sheet, Word

_SEARCHED_PIXELS = 1_300_000
"""The size at which lines are searched, about 115 dpi for A4. Time and memory grow with it."""
_MAX_LINES = 1500
_LINE_HEIGHT, _STEP = 48, 8
"""In pixels: the height at which a line is read, and the width for which the model gives one character."""
_MAX_WIDTH = 3200
_FULL_PAGE, _SHORT_LINE, _MOST_SQUEEZED = 700, 8, 0.7
"""The first two are lengths of text, in heights of its lines."""
_SURE_LETTER, _SURE_DIGIT = 0.9, 0.99
"""The least probabilities in a word that counts as certain. The model is very sure of each digit that it reads well."""
_LOST_SPACE = re.compile(
    r"(?<=[a-z]{4})(?=N[or]\.)|(?<=\d{3})(?=vom)|(?<=vom)(?=\d\d?\.)|(?<=[./-]20\d\d)(?=\d\d:\d\d)"
)
"""The model leaves out some narrow spaces. These are the places where that would change a number or a date."""
_EXPECTED = re.compile("[ -~¡-ſȘ-ț–—‘’“”•‰₠-₿™\u3001\u3002\u3040-\u30ff\u4e00-\u9fff]")
"""The model also knows symbols and Greek letters that look like Latin ones, and must not choose those."""


class _Character(NamedTuple):
    text: str
    middle: float
    """From the line's left end, as a share of its length."""
    probability: float


def read(page: Image.Image) -> Sheet:
    """Read a greyscale page. It may be turned in any way, or be a photo that was taken at an angle."""
    picture = np.asarray(page)
    boxes = _find_lines(picture)
    if not len(boxes):
        return Sheet([], "ocr")
    to_page = np.eye(3)
    if view := flatten.better_view(picture, boxes, _search_scale(picture)):
        picture, to_page = view
        if not len(boxes := _find_lines(picture)):
            return Sheet([], "ocr")
    boxes = flatten.along(boxes, flatten.direction(boxes))
    if _is_upside_down(picture, boxes):
        boxes = np.roll(boxes, 2, axis=1)
    level, squeeze = flatten.levelling(boxes), _squeeze(boxes)
    words = [
        word
        for box, levelled in zip(boxes, flatten.moved(boxes, level), strict=True)
        for word in _words(_read_line(picture, box, squeeze), levelled)
    ]
    frame = np.diag([1 / page.width, 1 / page.height, 1]) @ to_page @ np.linalg.inv(level)
    return Sheet(words, "ocr", frame.flatten().tolist())


@cache
def _model(name: str) -> onnxruntime.InferenceSession:
    onnxruntime.disable_telemetry_events()
    cv2.setNumThreads(1)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3  # more threads cost more processor time
    options.enable_mem_pattern = False  # it keeps memory for each size of input
    path = distribution("rapidocr").locate_file(f"rapidocr/models/PP-OCRv6_{name}_small.onnx")
    return onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])


def _run(name: str, picture: Array) -> Array:
    scaled = picture.astype(np.float32) / 127.5 - 1
    result: Array = _model(name).run(None, {"x": np.stack([scaled] * 3)[None]})[0][0]
    return result


@cache
def _alphabet() -> tuple[list[str], Array]:
    """The characters in the model's output, and for each 1 if it may be read. The first stands for none."""
    known = ["", *_model("rec").get_modelmeta().custom_metadata_map["character"].splitlines(), " "]
    return known, np.array([not character or bool(_EXPECTED.fullmatch(character)) for character in known], np.float32)


def _search_scale(picture: Array) -> float:
    return min(math.sqrt(_SEARCHED_PIXELS / picture.size), 1)


def _find_lines(picture: Array) -> Array:
    """The four corners of each line of text, or of each cell where a line has wide gaps."""
    size = [max(32, 32 * round(side * _search_scale(picture) / 32)) for side in picture.shape[::-1]]
    likelihood = _run("det", cv2.resize(picture, size, interpolation=cv2.INTER_AREA))[0]
    outlines, _ = cv2.findContours((likelihood > 0.3).astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    boxes = []
    for outline in sorted(outlines, key=len, reverse=True)[:_MAX_LINES]:
        middle, (width, height), angle = cv2.minAreaRect(outline)
        left, top, across, down = cv2.boundingRect(outline)
        if min(width, height) >= 2 and likelihood[top : top + down, left : left + across].max() > 0.6:
            width, height = width + 1.5, height + 1.5
            margin = 1.6 * width * height / (width + height)  # the model marks only the core of a line
            boxes.append(cv2.boxPoints((middle, (width + margin, height + margin), angle)) + 0.5)
    corners: Array = np.array(boxes).reshape(-1, 4, 2) * np.divide(picture.shape[::-1], size)
    return corners


def _squeeze(boxes: Array) -> float:
    """How much long lines are narrowed, since the time grows with their width. Only a page full of prose needs it."""
    lengths, heights = flatten.sizes(boxes)
    return min(max(_FULL_PAGE / float((lengths / heights).sum()), _MOST_SQUEEZED), 1)


def _is_upside_down(picture: Array, boxes: Array) -> bool:
    """Whether some lines of middling length are read with more certainty the other way up."""
    lengths, heights = flatten.sizes(boxes)
    samples = boxes[np.argsort(abs(lengths / heights - 8))[:5]]

    def certainty(boxes: Array) -> float:
        lines = [_read_line(picture, box) for box in boxes]
        return sum(character.probability**4 for line in lines for character in line if character.text.isalpha())

    return certainty(np.roll(samples, 2, axis=1)) > certainty(samples)


def _read_line(picture: Array, box: Array, squeeze: float = 1) -> list[_Character]:
    (length,), (height,) = flatten.sizes(box[None])
    line = flatten.cut_out(picture, box, length, height)
    shape = max(length / height * squeeze, min(length / height, _SHORT_LINE))
    width = min(max(round(shape * _LINE_HEIGHT), _STEP), _MAX_WIDTH)
    how = cv2.INTER_AREA if height > _LINE_HEIGHT else cv2.INTER_CUBIC
    line = cv2.resize(line, (width, _LINE_HEIGHT), interpolation=how)
    alphabet, allowed = _alphabet()
    steps = _run("rec", np.pad(line, ((0, 0), (0, 2 * _STEP - width % _STEP)), constant_values=127))
    steps *= allowed
    characters: list[_Character] = []
    last = 0
    for step, (best, probability) in enumerate(zip(steps.argmax(1).tolist(), steps.max(1).tolist(), strict=True)):
        if best and best != last:
            characters.append(_Character(alphabet[best], min((step + 0.5) * _STEP / width, 1), probability))
        elif best and probability > characters[-1].probability:  # one character can span several steps
            characters[-1] = characters[-1]._replace(probability=probability)
        last = best
    return characters


def _words(line: list[_Character], box: Array) -> Iterator[Word]:
    """A line's words, at their places in its levelled box."""
    ink = [character for character in line if character.text != " "]
    if not ink or sum(character.probability for character in ink) < 0.55 * len(ink):
        return
    (length,), (tall,) = flatten.sizes(box[None])
    start, end = (box[0] + box[3]) / 2, (box[1] + box[2]) / 2
    height, middle = 0.85 * float(tall), float(start[1] + end[1]) / 2
    pitch = median(np.diff([character.middle for character in ink])) if len(ink) > 2 else 0.45 * height / length
    groups: list[list[_Character]] = [[]]
    lost_spaces = {match.start() for match in _LOST_SPACE.finditer("".join(character.text for character in line))}
    for index, character in enumerate(line):
        if (
            character.text == " "
            or index in lost_spaces
            or (groups[-1] and character.middle - groups[-1][-1].middle > 2.6 * pitch)
        ):
            groups.append([])
        if character.text != " ":
            groups[-1].append(character)
    right = -math.inf
    for group in filter(None, groups):
        first, last = (float(start[0] + (end[0] - start[0]) * group[index].middle) for index in (0, -1))
        reach = float(0.55 * pitch * length)
        left = max(first - reach, right + 0.2 * height)  # a smaller gap would join the words
        right = max(last + reach, left)
        sure = all(
            c.probability >= (_SURE_DIGIT if c.text.isdigit() else _SURE_LETTER) for c in group if c.text.isalnum()
        )
        yield Word("".join(character.text for character in group), left, right, middle, height, sure)
