"""The paragraphs of the HTML that a Word file can embed."""

import email
from html.parser import HTMLParser

from heedmap.data.reading.decoding import decode

_UNSEEN = {"script", "style", "title", "template", "xml"}
_BLOCKS = {
    *("p", "div", "br", "hr", "li", "dt", "dd", "td", "th", "tr", "caption", "blockquote", "pre", "address"),
    *("h1", "h2", "h3", "h4", "h5", "h6", "section", "article", "header", "footer", "figcaption", "ul", "ol", "table"),
}


def html_paragraphs(html: str) -> list[str]:
    parser = _Paragraphs()
    parser.feed(html)
    parser.close()
    return [" ".join("".join(pieces).split()) for pieces in parser.found]


def mail_paragraphs(content: bytes) -> list[str]:
    """Of a web archive (.mht), which is a mail that holds the page."""
    found = []
    for part in email.message_from_bytes(content).walk():
        if part.get_content_type() in ("text/html", "text/plain") and isinstance(
            page := part.get_payload(decode=True), bytes
        ):
            found += html_paragraphs(decode(page, "An embedded page", part.get_content_charset()))
    return found


class _Paragraphs(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.found: list[list[str]] = [[]]
        self.inside: str | None = None  # an element that is not shown

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.inside = self.inside or (tag if tag in _UNSEEN else None)
        if tag in _BLOCKS:
            self.found.append([])

    def handle_endtag(self, tag: str) -> None:
        self.inside = None if tag == self.inside else self.inside
        if tag in _BLOCKS:
            self.found.append([])

    def handle_data(self, data: str) -> None:
        if not self.inside:
            self.found[-1].append(data)
