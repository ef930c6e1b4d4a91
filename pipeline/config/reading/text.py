"""From a file, however an editor saved it, to text."""

import json
import re
from pathlib import Path

from pipeline.config.reading.problems import Place, mistake
from pipeline.util.limits import MAX_FILE_BYTES

# Text pasted from a web page has no-break spaces where YAML needs plain ones.
_PASTED_SPACES = re.compile(r"^[ \xa0]+|(?<=[:,-])\xa0[ \xa0]*", re.MULTILINE)


def read_text_file(path: Path) -> str:
    """UTF-8, -16 or -32 with any line ends, as text with no byte-order mark and plain line ends."""
    place = Place(str(path))
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except (OSError, ValueError) as error:
        raise mistake(place, f"cannot read the file: {_reason(path, error)}.") from None
    if len(content) > MAX_FILE_BYTES:
        raise mistake(place, f"the file is past the limit of {MAX_FILE_BYTES:,} bytes.")
    return _decoded(content, place)


def plain_spaces(text: str) -> str:
    return _PASTED_SPACES.sub(lambda spaces: " " * len(spaces[0]), text)


def whole_characters(text: str, place: Place) -> str:
    """Join the surrogate pairs that JSON's escapes leave, and refuse half of one."""
    try:
        return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16")
    except UnicodeDecodeError:
        raise mistake(place, "this text holds half of a Unicode character. Remove it.") from None


def _reason(path: Path, error: Exception) -> str:
    if isinstance(error, IsADirectoryError | PermissionError) and path.is_dir():
        return "it is a folder"
    reason = str(getattr(error, "strerror", None) or error).lower()
    if isinstance(error, FileNotFoundError):
        others = (Path(f"{path}{suffix}") for suffix in (".yaml", ".yml", ".json"))
        if meant := next(filter(Path.is_file, others), None):
            return f"{reason}. There is {meant}"
        if not path.suffix:
            return f"{reason}. Give a config's path here, not a run's name"
    return reason


def _decoded(content: bytes, place: Place) -> str:
    encoding = json.detect_encoding(content)  # YAML tells its encodings apart as JSON does
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError as error:
        line = error.object[: error.start].decode(error.encoding, "replace").count("\n") + 1
        raise mistake(
            place._replace(line=line),
            f"the byte {error.object[error.start]:#04x} is not {error.encoding.upper()} text. "
            "Save the file as UTF-8.",
        ) from None
    return re.sub(r"\r\n?", "\n", text.lstrip("\ufeff"))
