import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphhc.text import tokenize
from graphhc.text.tokenizer import first_words, tokens_of


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("Red cat,\tred\r\nCAT.", "red cat red cat"),
        ("Is C++ 100% $5?", "is c + + 100 % $ 5 ?"),
        ("小猫吃鱼。", "小 猫 吃 鱼"),
        ("ねこがタベル", "ね こ が タ ベ ル"),
        ("고양이가 먹다", "고 양 이 가 먹 다"),
        ("बिल्ली मछली खाती है।", "बिल्ली मछली खाती है"),
        ("Café Größe ΓΆΤΑ Кошка", "café größe γάτα кошка"),
        ("iPhone15手机2台", "iphone15 手 机 2 台"),
        ("ＣＡＴ\u00a0ﬁsh", "cat fish"),
        ("\ufeff“cat”—dog 5€🐈", "cat dog 5 € 🐈"),
        ("co\u00adoperate", "cooperate"),
        (" \n...", ""),
    ],
)
def test_scripts_and_symbols(text, tokens):
    assert tokenize(text) == tokens.split()


def test_composed_and_decomposed_accents_are_one_word():
    text = "café 고양이 が"
    assert tokenize(unicodedata.normalize("NFD", text)) == tokenize(text)


@given(st.text(st.characters(max_codepoint=0xD7A3)))
def test_no_letter_or_digit_is_lost(text):
    def kept(text):
        return [c for c in text if unicodedata.category(c)[0] in "LN"]

    tokens = tokenize(text)
    assert kept("".join(tokens)) == kept(unicodedata.normalize("NFKC", text).lower())
    assert all(token.split() == [token] for token in tokens)


@given(st.text(st.characters(max_codepoint=127)))
def test_ascii_is_split_the_same_beside_other_scripts(text):
    assert tokenize(f"猫{text}猫") == ["猫", *tokenize(text), "猫"]


def test_ready_tokens_pass_and_an_own_function_is_used():
    texts = ["A-b c", ["New York", "É"]]
    assert list(tokens_of(texts)) == [["a", "b", "c"], ["New York", "É"]]
    assert list(tokens_of(texts, str.split)) == [["A-b", "c"], ["New York", "É"]]


def test_a_pile_of_marks_is_put_in_order_thirty_at_a_time_and_none_is_lost():
    (token,) = tokenize("x" + "\u0301\u0323" * 45)
    assert token[1:].split("\u034f") == ["\u0323" * 15 + "\u0301" * 15] * 3


@pytest.mark.parametrize(
    ("text", "cut"),
    [
        ("it's  a\ncat, no", "it's  a\ncat,"),
        ("short one", "short one"),
        ("小猫，吃鱼", "小猫，吃"),
        ("고양이가 생선을 먹는다 오늘", "고양이가 생선을 먹는다"),
        (["a", "b c", "d", "e"], ["a", "b c", "d"]),
    ],
)
def test_first_words(text, cut):
    assert first_words(text, 3) == cut
    assert first_words(text, None) == text
