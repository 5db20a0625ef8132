"""The text of one plain, PDF or Word file."""

import os
from dataclasses import dataclass
from pathlib import Path

from heedmap.core.errors import HeedmapError, first_line
from heedmap.core.text.document import check_length
from heedmap.data.reading.decoding import Decoded, read_bytes
from heedmap.data.reading.documents.pdf import read_pdf
from heedmap.data.reading.documents.word import read_word
from heedmap.data.reading.limits import check_size

DOCUMENT_SUFFIXES = (".txt", ".md", ".pdf", ".docx")
MAX_DOCUMENT_BYTES = 200_000_000

_NOT_READ = {".doc", ".odt", ".rtf", ".pages", ".xls", ".xlsx", ".ppt", ".pptx", ".png", ".jpg", ".jpeg", ".zip"}


@dataclass(frozen=True)
class FileText:
    text: str
    notices: tuple[str, ...] = ()  # what of the file is missing from the text, or may be misread


def read_document(path: str | os.PathLike[str], encoding: str | None = None) -> FileText:
    """Read the text of one plain, Markdown, PDF or Word file, as the dashboard and the commands do.

    Args:
        path: The file, plain or gzipped. Any that is not PDF or Word is read as plain text.
        encoding: Of plain text. Detected if left out.

    Returns:
        Its `text`, and `notices` of what is missing from that or may be misread.

    Example:
        from pathlib import Path

        Path("letter.txt").write_text("The parcel is late.")
        print(heedmap.read_document("letter.txt").text)
    """
    if not isinstance(path, str | os.PathLike) or path == "":
        raise HeedmapError(f"A document cannot be read from {path!r:.40}.", "Give a file's path.")
    content = read_bytes(Path(path).expanduser(), MAX_DOCUMENT_BYTES)
    return extract_text(content, os.fspath(path).removesuffix(".gz"), encoding)


def extract_text(content: bytes, name: str, encoding: str | None = None) -> FileText:
    """The name's suffix decides the format. Anything that is not PDF or Word is plain text."""
    check_size(len(content), name, MAX_DOCUMENT_BYTES)
    suffix = Path(name).suffix.lower()
    if suffix in _NOT_READ:
        raise HeedmapError(f"{name} is a {suffix} file.", f"Save it as one of {', '.join(DOCUMENT_SUFFIXES)}.")
    if suffix not in (".pdf", ".docx"):
        source = Decoded.of(content, name, encoding)
        text, notices = source.text(), source.notices()
    else:
        try:
            text, notices = (
                read_pdf(content, name) if suffix == ".pdf" else read_word(content, name, MAX_DOCUMENT_BYTES)
            )
        except HeedmapError:
            raise
        except Exception as error:  # the libraries raise nearly anything on a damaged file
            raise HeedmapError(
                f"Could not read {name} ({first_line(error)}).", f"Check that it opens, and save it again as {suffix}."
            ) from error
    check_length(len(text), name)
    return FileText(text, tuple(notices))
