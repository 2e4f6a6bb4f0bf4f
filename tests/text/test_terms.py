import pytest
from hypothesis import given
from hypothesis import strategies as st

from wordvec.storage.token_rules import TokenRules
from wordvec.text.terms import TERM_KEYS, terms_of
from wordvec.text.tokenizer import Tokenizer


def terms(text):
    return [term for token in Tokenizer().split(text) for term in terms_of(token)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Running ships", "run ship"),
        ("C, C++, C# and C++11.", "c c++ c# and c++ 11"),
        ("os.path.join()", "os.path.join os path join"),
        ("__init__ and _this_", "__init__ init and this"),
        ("getItems", "getitem get item"),
        ("XK-4711 well-known", "xk4711 xk 4711 well known"),
        ("3.14", "3.14"),
        ("磁盘空间", "磁盘空间 磁 盘 空 间"),
        ("हिन्दी", "हिन्दी"),
    ],
)
def test_a_token_counts_as_a_whole_and_by_its_parts(text, expected):
    assert terms(text) == expected.split()


@pytest.mark.parametrize(
    ("written", "typed"),
    [
        ("臺灣學習", "台湾学习"),
        ("我們在資料庫裡學習", "我们在资料库里学习"),
        ("数据\n库", "数据库"),
        ("数据\r\n库", "数据库"),
        ("使\u2f64\u2f45法", "使用方法"),
        ("\u2ed3江", "长江"),
        ("har\u200dbour har\u200cbour", "harbour harbour"),
        ("Straße", "strasse"),
        ("İstanbul", "istanbul"),
        ("Café", "cafe"),
        ("Ｃ＋＋", "C++"),
        ("xk4711", "XK-4711"),
    ],
)
def test_a_word_has_the_same_terms_however_it_is_written(written, typed):
    assert terms(written) == terms(typed)


def test_an_empty_line_still_parts_chinese_words():
    assert Tokenizer().split("数据\n\n库") == ["数据", "库"]


def test_a_users_words_stay_whole_with_their_signs():
    words = ("T-恤", "马克·吐温", "Notepad++", "e-mail", "資料庫系統")
    tokenizer = Tokenizer(TokenRules(user_words=tuple((w, None) for w in words), version=2))
    tokens = tokenizer.split("他穿T-恤读马克·吐温，用notepad++写e-mail和資料庫系統 the-mailman")
    assert {"T-恤", "马克·吐温", "notepad++", "e-mail", "資料庫系統", "mailman"} <= set(tokens)


def test_the_first_version_of_the_tokens_is_as_it_was():
    tokens = Tokenizer(TokenRules()).split("C++ os.path a_b XK-4 数据\n库")
    assert " ".join(tokens) == "C + + os . path a _ b XK - 4 数据 库"


@given(st.text(st.sampled_from("aB_.-+#1 北臺\u0301'") | st.characters(codec="utf-8")))
def test_every_word_has_a_term(text):
    types = [type_ for type_ in Tokenizer().split(text) if type_ != "'s"]
    stems, words = (TERM_KEYS[kind].of(types)[1] for kind in ("stems", "words"))
    assert ((stems > 0) == (words > 0)).all()
