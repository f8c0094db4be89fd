import pytest

from kouling_host.lexicon.pinyin import UnreadableTextError, read_characters, read_pinyin
from kouling_host.lexicon.units import UnitKind, is_mandarin, spell


def reading(syllables):
    return " ".join(map(str, syllables))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("前進", "qian2 jin4"),
        ("前进！", "qian2 jin4"),
        ("銀行", "yin2 hang2"),
        ("行走", "xing2 zou3"),
        ("煞車", "sha1 che1"),
        ("倒車", "dao4 che1"),
        ("左轉", "zuo2 zhuan3"),
        ("左，轉", "zuo3 zhuan3"),
        ("不要", "bu2 yao4"),
        ("一起", "yi4 qi3"),
        ("第一个", "di4 yi1 ge4"),
        ("綠　燈", "lv4 deng1"),
    ],
)
def test_characters_are_read_as_they_are_spoken(text, expected):
    assert reading(read_characters(text)) == expected


@pytest.mark.parametrize(
    "typed", ["lv4 deng1", "lǜ dēng", "LU:4 Deng1", "lü4deng1", "ｌｖ４　ｄｅｎｇ１"]
)
def test_pinyin_may_be_typed_in_any_usual_way(typed):
    assert reading(read_pinyin(typed)) == "lv4 deng1"


@pytest.mark.parametrize("typed", ["", "forward", "qian7", "qianjin", "3"])
def test_what_is_not_pinyin_is_refused(typed):
    with pytest.raises(UnreadableTextError, match="not pinyin"):
        read_pinyin(typed)


@pytest.mark.parametrize(
    ("text", "named"), [("前進3步", "3"), ("打開LED", "LED"), ("。", "no Chinese")]
)
def test_text_without_a_reading_is_reported(text, named):
    with pytest.raises(UnreadableTextError, match=named):
        read_characters(text)


@pytest.mark.parametrize(
    ("text", "kind", "names"),
    [
        ("右轉", UnitKind.PHONE, "y- -iou zh- -uan"),
        ("四十七", UnitKind.PHONE, "s- -i(z) sh- -i(zh) q- -i"),
        ("去安", UnitKind.PHONE, "q- -v '- -an"),
        ("右轉", UnitKind.SYLLABLE, "you zhuan"),
        ("Turn  LEFT", UnitKind.WORD, "turn left"),
    ],
)
def test_units(text, kind, names):
    assert " ".join(unit.name for unit in spell(text, kind)) == names


def test_a_corpus_is_mandarin_if_most_of_its_texts_are():
    assert is_mandarin(["前進", "打開 LED 電燈開關", "", "ok"])
    assert not is_mandarin(["go", "stop", "前進"])
