"""Users' text where Streamlit and plotly would otherwise read markup."""

import html

import regex

from heedmap.core.wording import encodable

_HARMLESS = regex.compile(
    r"[('>]?[\p{L}\p{N}][\p{L}\p{N}\p{M}]*(?:(?:[-,']|(?<=\d)\.(?=\d))[\p{L}\p{N}\p{M}]+)*[%)']*[.,;:?!]*|→"
)


def literal(message: str) -> str:
    """For a widget that takes Markdown. Any word that could be markup, maths or a link is set as code.

    Backslashes would not do: Streamlit finds links, emoji and arrows after it has removed them.
    """

    def word(text: str) -> str:
        if _HARMLESS.fullmatch(text):
            return text
        fence = "`" * (max(map(len, regex.findall("`+", text)), default=0) + 1)
        return f"{fence} {text} {fence}"

    joined = " ".join(map(word, encodable(message).split()))
    # A word joiner first, or "1." would open a list and ">" a quotation.
    return "\u2060" + joined if regex.match(r"\d+[.)]|>", joined) else joined


def chart_label(value: object) -> str:
    return html.escape(encodable(str(value)), quote=False)
