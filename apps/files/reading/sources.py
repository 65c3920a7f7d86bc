"""A file's rows of cells, in each way that it might be meant: by each delimiter, or from each sheet."""

import csv
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import chardet
from django.utils.translation import gettext as _

from apps.files.reading import workbooks
from apps.files.reading.cells import Rows, Unreadable

MAX_LINE_LENGTH = 1 << 20
DELIMITERS = ",;\t|"
WESTERN = "cp1252"
CODE_PAGES = [WESTERN, "cp1250", "cp1251", "cp1253", "cp1254", "cp1257", "cp932"]
LIKELY_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", *CODE_PAGES]
SAMPLE_WORDS = 2000
_UTF_8_AS_WESTERN = re.compile("[A-Za-z]{0,30}[ÂÃ][\xa1-\xbf][a-z]{0,30}")
_SPACED = bytes.maketrans(DELIMITERS.encode(), b" " * len(DELIMITERS))


@dataclass(frozen=True)
class Source:
    rows: Callable[[], Rows]
    sheet: str = ""
    delimiter: str = ""
    encoding: str = ""


def sources(path: Path, encoding: str = "") -> list[Source]:
    """Go by the content, as exports often carry the wrong ending."""
    with path.open("rb") as file:
        signature = file.read(4)
    if signature in (workbooks.XLSX, workbooks.XLS):
        return [Source(rows, name) for name, rows in workbooks.sheets(path, signature).items()]
    encoding = encoding or _encoding_of(path)
    return [Source(partial(_text_rows, path, encoding, each), "", each, encoding) for each in DELIMITERS]


def _encoding_of(path: Path) -> str:
    sample = _telling_words(path)
    guesses = chardet.detect_all(sample, ignore_threshold=True, include_encodings=LIKELY_ENCODINGS)
    best, *others = guesses
    if (name := best["encoding"]) is None:
        raise Unreadable(_("This is not a CSV, TSV or Excel file."))
    if name.startswith("utf"):
        return name
    text, western = sample.decode(name, "replace"), sample.decode(WESTERN, "replace")
    if text == western:
        if garbled := _UTF_8_AS_WESTERN.search(western):
            cause = _(
                "“%(word)s” is UTF-8, and other words are not. Were two files joined? Import each by itself."
            )
            raise Unreadable(cause % {"word": garbled[0].encode(WESTERN).decode()})
        return WESTERN
    # A word or two can be Hélène as well as Hélčne. Only a clear lead settles it.
    rivals = [each for each in others if sample.decode(each["encoding"] or name, "replace") != text]
    if best["confidence"] >= max([0.01, *(3 * rival["confidence"] for rival in rivals)]):
        return name
    one, other = next(
        pair for pair in zip(western.split(" "), text.split(" "), strict=True) if len({*pair}) > 1
    )
    cause = _("The encoding is in doubt: “%(one)s” may be “%(other)s”. Set it, or save the file as UTF-8.")
    raise Unreadable(cause % {"one": one[:60], "other": other[:60]})


def _telling_words(path: Path) -> bytes:
    """Return the words that are not ASCII. Among a table's codes and numbers, a detector overlooks them."""
    words: dict[bytes, None] = {}
    with path.open("rb") as file:
        while len(words) < SAMPLE_WORDS and (block := file.read(1 << 16) + file.readline(MAX_LINE_LENGTH)):
            if b"\0" in block:
                return block  # UTF-16, or no text at all.
            if not block.isascii():
                words |= dict.fromkeys(
                    word for word in block.translate(_SPACED).split() if not word.isascii()
                )
    return b" ".join(words)


def _text_rows(path: Path, encoding: str, delimiter: str) -> Rows:
    count = 0

    def checked(line: str) -> str:
        if "\0" in line:
            raise Unreadable(_("This is not a CSV, TSV or Excel file, or it is damaged here."), count + 1)
        if len(line) >= MAX_LINE_LENGTH:
            raise Unreadable(_("A line may have at most a million characters."), count + 1)
        return line.removeprefix("\ufeff").removesuffix("\x1a")

    try:
        with path.open(encoding=encoding, newline="") as file:
            lines = map(checked, iter(partial(file.readline, MAX_LINE_LENGTH), ""))
            for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True):
                count += 1
                yield row  # type: ignore[misc]
    except UnicodeError:
        raise Unreadable(
            _("The file is not all in the encoding %(name)s. Set the encoding, or save it as UTF-8.")
            % {"name": encoding}
        ) from None
    except csv.Error as error:
        raise Unreadable(
            _("A quotation mark is out of place, or a cell is too long (%(error)s).") % {"error": error},
            count + 1,
        ) from None
