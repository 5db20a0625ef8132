import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from heedmap import MAX_CHARACTERS, HeedmapError
from heedmap.core.text.document import Document
from heedmap.core.text.sentences import LONGEST_SENTENCE
from heedmap.core.text.words import WORD, clean, word_pattern
from tests.support.samples import HARD

PIECES = [
    "Dr.",
    "word",
    "It",
    ". ",
    "!",
    "?",
    '"',
    "(",
    ")",
    " ",
    "\n",
    "\r\n",
    "\n\n",
    "\u00a0",
    "\u2028",
    "\x85",
    "。",
    "订",
    "🧾",
    "3.5",
    "'",
    "\ud800",
    "e\u0301",
    "\x00",
]
texts = st.text() | st.lists(st.sampled_from(PIECES), max_size=60).map("".join)


def sentences(text):
    return [text[start:end] for start, end in Document(text).sentence_spans]


@pytest.mark.slow
@given(texts)
def test_spans_are_ordered_and_every_word_lies_in_its_sentence(text):
    document = Document(text)
    for spans in (document.word_spans, document.sentence_spans):
        assert (np.diff([0, *spans.ravel(), len(text)]) >= 0).all()
        assert (spans[:, 0] < spans[:, 1]).all()
    assert len(document.tokens) == len(document.word_spans) == document.sentence_lengths.sum()
    assert (document.sentence_lengths > 0).all()
    around = document.sentence_spans[document.sentence_of_word]
    assert (around[:, 0] <= document.word_spans[:, 0]).all()
    assert (document.word_spans[:, 1] <= around[:, 1]).all()
    assert document.keeping(np.ones(len(document.tokens), bool)) == text


@given(st.text("ab1 .,'-_Z9\n"))
def test_the_ascii_shortcut_finds_the_same_words(text):
    assert word_pattern(text).findall(text) == WORD.findall(text)


@pytest.mark.parametrize(
    ("name", "lengths"),
    [
        ("chinese", [6] * 40),
        ("hindi", [3, 3]),
        ("arabic", [3, 3]),
        ("abbreviations", [11, 7]),
        ("hard-wrapped", [14, 5]),
        ("empty-sentences", [3, 1]),
        ("blank", []),
    ],
)
def test_hard_texts_are_split_as_a_reader_would(name, lengths):
    assert Document(HARD[name]).sentence_lengths.tolist() == lengths


def test_offsets_count_carriage_returns():
    assert sentences(HARD["hard-wrapped"])[1] == "It meets again\r\nin May."


def test_cleaning_changes_the_token_and_not_the_span():
    document = Document("Café’s İstanbul DON'T 👩‍👩‍👧 3.50")
    assert document.tokens == ["cafe", "istanbul", "don't", "👩‍👩‍👧", "3.50"]
    assert document.text[slice(*document.word_spans[0])] == "Café’s"


def test_overlong_sentences_are_split_at_lines_and_then_evenly():
    assert Document("\n".join(["red green blue"] * 100)).sentence_lengths.tolist() == [3] * 100
    lengths = Document(HARD["no-punctuation"]).sentence_lengths
    assert lengths.sum() == 2000
    assert LONGEST_SENTENCE - 10 < lengths.min() <= lengths.max() <= LONGEST_SENTENCE


@pytest.mark.parametrize("sentence", ["Dr. Lee met Mr. Ruiz on Friday. ", "订单没有送到。"])
def test_no_sentence_is_cut_at_the_edge_of_a_window(sentence):
    assert sentences(sentence * 3000) == [sentence.strip()] * 3000


def test_a_removed_sentence_takes_its_punctuation_along():
    document = Document("One, two. Three four!")
    removed = np.array([True, True, False, True])
    assert document.without(removed) == " Three !"
    assert document.keeping(~removed) == ", . Three !"


def test_the_size_limit_is_exact():
    assert Document("a" * MAX_CHARACTERS).sentence_lengths.tolist() == [1]
    with pytest.raises(HeedmapError, match="1,000,000 characters"):
        Document("a" * (MAX_CHARACTERS + 1))


@given(st.text() | st.text("ab'1., \n\x1c\u200d\u0301é中👩"))
def test_the_remembered_tokens_are_those_of_the_spans(text):
    document = Document(text)
    assert document.tokens == [clean(text[start:end]) for start, end in document.word_spans.tolist()]
