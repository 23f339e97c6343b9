"""File names: those for exports, which Linux, macOS and Windows all accept, and those that are never taken in."""

import mimetypes
import re
import unicodedata
from pathlib import PurePath

MAX_BYTES = 180
"""Leaves room for a number and an ending within the 255 that file systems allow."""
IGNORED_NAMES = re.compile(
    r"\.|~\$|.*(~|\.(tmp|temp|part|partial|filepart|crdownload|download|opdownload|swp|lock|lck))\Z"
    r"|(thumbs\.db|ehthumbs\.db|desktop\.ini|icon\r|@eadir|@recycle|@recently-snapshot|#recycle|#snapshot|~snapshot"
    r"|\$recycle\.bin|system volume information|lost\+found|__macosx|network trash folder|temporary items)\Z",
    re.IGNORECASE | re.DOTALL,
)
"""Hidden, unfinished, or the system's own."""
_FORBIDDEN = re.compile(r'[<>:"/\\|?*]+')
_DEVICE = re.compile(r"(?:CON|PRN|AUX|NUL|(?:COM|LPT)[\d¹²³]|CON(?:IN|OUT)\$) *(?:\.|$)", re.IGNORECASE)
_ENDINGS = {"application/xml": ".xml", "image/jpeg": ".jpg", "image/tiff": ".tif", "message/rfc822": ".eml"}


def safe_name(text: str) -> str:
    """A safe name for one file or folder. It is never empty or hidden, and cannot lead out of its folder."""
    printable = "".join(filter(str.isprintable, " ".join(unicodedata.normalize("NFC", text).split())))
    name = _FORBIDDEN.sub("-", printable).encode()[:MAX_BYTES].decode(errors="ignore").strip(". ")
    return f"_{name}" if not name or _DEVICE.match(name) else name


def ending(media_type: str, file_name: str) -> str:
    """A file's extension, such as `.pdf`: from its media type, or else from its name."""
    own = PurePath(file_name).suffix.lower()
    known = media_type != "application/octet-stream" and mimetypes.guess_type(f"file{own}")[0] != media_type
    by_content = known and (_ENDINGS.get(media_type) or mimetypes.guess_extension(media_type))
    return by_content or (own if re.fullmatch(r"\.[a-z\d]{1,8}", own) else "")
