"""The text of one plain, PDF or Word file."""

import io
import logging
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from heedmap.core.errors import HeedmapError, first_line
from heedmap.core.text.document import check_length
from heedmap.data.reading.decoding import decode, read_bytes
from heedmap.data.reading.limits import check_size

DOCUMENT_SUFFIXES = (".txt", ".md", ".pdf", ".docx")
MAX_DOCUMENT_BYTES = 200_000_000

_WORD_XML = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_FALLBACK_XML = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"
_NOT_READ = {".doc", ".odt", ".rtf", ".pages", ".xls", ".xlsx", ".ppt", ".pptx", ".png", ".jpg", ".jpeg", ".zip"}


@dataclass(frozen=True)
class FileText:
    text: str
    notices: tuple[str, ...] = ()  # what of the file is missing from the text


def read_document(path: Path, encoding: str | None = None) -> FileText:
    return extract_text(read_bytes(path, MAX_DOCUMENT_BYTES), str(path).removesuffix(".gz"), encoding)


def extract_text(content: bytes, name: str, encoding: str | None = None) -> FileText:
    """The name's suffix decides the format. Anything that is not PDF or Word is plain text."""
    check_size(len(content), name, MAX_DOCUMENT_BYTES)
    suffix = Path(name).suffix.lower()
    if suffix in _NOT_READ:
        raise HeedmapError(f"{name} is a {suffix} file.", f"Save it as one of {', '.join(DOCUMENT_SUFFIXES)}.")
    if suffix not in (".pdf", ".docx"):
        found = FileText(decode(content, name, encoding))
    else:
        try:
            found = _pdf(content, name) if suffix == ".pdf" else _word(content, name)
        except HeedmapError:
            raise
        except Exception as error:  # both libraries raise nearly anything on a damaged file
            raise HeedmapError(
                f"Could not read {name} ({first_line(error)}).", f"Check that it opens, and save it again as {suffix}."
            ) from error
    check_length(len(found.text), name)
    return found


def _pdf(content: bytes, name: str) -> FileText:
    import pypdf

    logging.getLogger("pypdf").setLevel(logging.ERROR)  # it reports each harmless flaw that it mends
    reader = pypdf.PdfReader(io.BytesIO(content))
    if reader.is_encrypted and not reader.decrypt(""):
        raise HeedmapError(f"{name} is protected by a password.", "Save a copy without one.")
    pages, characters = [], 0
    for page in reader.pages:
        pages.append(page.extract_text().strip())
        characters += len(pages[-1])
        check_length(characters, name)
    blank = pages.count("")
    if blank == len(pages):
        raise HeedmapError(f"{name} has no text in it; it may be a scan.", "Run it through OCR first.")
    notices = [f"{name} has no text on {blank} of its {len(pages)} pages; they may be scans."] if blank else []
    return FileText("\n\n".join(filter(None, pages)), tuple(notices))


def _word(content: bytes, name: str) -> FileText:
    import docx

    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        check_size(sum(member.file_size for member in archive.infolist()), f"{name}, unpacked,", MAX_DOCUMENT_BYTES)
    return FileText("\n\n".join(filter(str.strip, _paragraphs(docx.Document(io.BytesIO(content)).element.body))))


def _paragraphs(body: Any) -> Iterator[str]:
    """In reading order, through tables, text boxes and tracked insertions, which `Document.paragraphs` skips."""
    for repeated in list(body.iter(_FALLBACK_XML, f"{_WORD_XML}moveFrom", f"{_WORD_XML}del")):
        repeated.getparent().remove(repeated)
    tag = f"{_WORD_XML}p"
    for paragraph in body.iter(tag):
        yield "".join(run.text for run in paragraph.iter(f"{_WORD_XML}r") if next(run.iterancestors(tag)) is paragraph)
