"""What the graph makes of amounts, and of sentences that are near a command."""

from random import Random

import pytest

from kouling_host.export.listing import listing
from kouling_host.grammar import compile_commands
from kouling_host.lexicon.reading import Lexicon, likeliest
from kouling_host.lexicon.units import UnitKind, spell_reading
from kouling_models.commands.file import read_commands
from kouling_models.errors import KoulingError
from kouling_models.formats.graph import NEGATION, UNLISTED
from lexicon_inventory import BILINGUAL, follow, inventory_of
from spoken_amounts import AMOUNTS, CASES


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    def compiled(text, inventory=BILINGUAL):
        path = tmp_path_factory.mktemp("list") / ("c.toml" if "=" in text else "c.txt")
        path.write_text(text, encoding="utf-8")
        return compile_commands(read_commands(path), inventory)

    return compiled


@pytest.fixture(scope="module")
def amounts(compiled):
    return compiled(AMOUNTS)


def sentences(*texts, tail=""):
    blocks = (f'[[command]]\ntext = "c{n}"\nsentences = "{s}"\n' for n, s in enumerate(texts))
    return "".join(blocks) + tail


def heard(compiled, text):
    units = spell_reading(likeliest(Lexicon().read(text)), UnitKind.PHONE)
    return follow(compiled.graph, compiled.commands, units)


def is_rejected(results):
    """There is a path, and every path rejects."""
    return results and all(r == UNLISTED or None in r[1].values() for r in results)


@pytest.mark.parametrize(("text", "value"), CASES)
def test_an_amount_has_a_path_that_gives_its_value_or_rejects_it(amounts, text, value):
    results = heard(amounts, text)
    if value is None:
        assert is_rejected(results)
    else:
        assert [list(values.values()) for _, values in results] == [[value]]


def test_an_amount_of_the_right_kind_is_rejected_as_out_of_range(amounts):
    for text in ("前進六米", "前進三公里", "go twenty feet"):
        assert heard(amounts, text) == [("move", {"length": None})]


def test_every_prompt_is_heard_with_its_value(amounts):
    random = Random(0)
    for command in amounts.commands.commands * 12:
        text, values = amounts.commands.example(command, random)
        assert heard(amounts, text) == [(command.text, values)], text


@pytest.mark.parametrize(
    ("listed", "others"),
    [
        (
            sentences("前進{1..5:n}(公尺|米)再左轉"),
            [
                f"前進{x}再左轉"
                for x in (
                    "三厘米",
                    "三公里",
                    "三秒",
                    "三米半",
                    "一米五",
                    "半米",
                    "負三米",
                    "三點五米",
                    "三百米",
                )
            ],
        ),
        (
            sentences("go {1..5:n} meter[s]"),
            ["go three feet", "go minus two meters", "go half a meter"],
        ),
        (sentences("speed {1..100:n}"), ["speed minus five", "speed one hundred and twenty"]),
        (sentences("左轉{a}度", tail="[lists.a]\nvalues = [45, 90]"), ["左轉十九度", "左轉九十秒"]),
        (sentences("前進{a}", tail='[lists.a]\nvalues = ["一公尺", "兩公尺"]'), ["前進十一公尺"]),
        (sentences("[請]前進三米"), ["請前進三厘米", "前進十三米"]),
        ("前進一公尺\n右轉45度\n速度一", ["前進一公分", "前進十一公尺", "右轉十五度", "速度十一"]),
        ("go two meters left\nturn right", ["go twenty two meters left", "turn off"]),
    ],
    ids=range(8),
)
def test_likely_other_sentences_reject(compiled, listed, others):
    graph = compiled(listed)
    assert [text for text in others if not is_rejected(heard(graph, text))] == []


def test_only_a_short_command_gets_everyday_phrases(compiled):
    graph = compiled("go to bed\nturn the big red wheel")
    assert is_rejected(heard(graph, "go on"))
    assert heard(graph, "turn on") == []


def test_negations_are_in_the_languages_of_the_movements(compiled):
    mandarin, english = compiled("前進\nstop"), compiled("go\n停止")
    assert heard(mandarin, "不要") == heard(english, "do not") == [NEGATION]
    assert heard(mandarin, "never") == heard(english, "別") == []


def test_a_listed_sentence_wins_over_any_that_would_reject(compiled):
    graph = compiled("no\n不要\nturn left\nturn off\n前進一米\n前進一厘米\n別動\ndon't move")
    for command in graph.commands.commands:
        assert heard(graph, command.text) == [(command.text, {})]


def test_nothing_that_rejects_starts_as_a_stop_arc(compiled):
    graph = compiled("前進\n別動\ngo on\nstop moving\n等一秒").graph
    ends = {arc.target for arc in graph.arcs if arc.stop}
    assert not ends & {arc.target for arc in graph.arcs if not arc.stop}
    assert min(graph.finals[node] for node in ends & graph.finals.keys()) >= 0


def test_whole_word_models_get_no_other_sentences(compiled):
    words = inventory_of(["turn left", "no", "not", "turn", "off"], UnitKind.WORD)
    assert list(compiled("turn left", words).graph.finals.values()) == [0]


def test_a_listed_sentence_has_no_out_of_range_twin(compiled):
    graph = compiled(
        sentences("timer one minute", "timer {2..60:m} minutes", "timer {1..60:m} minutes more")
    )
    assert heard(graph, "timer one minute") == [("c0", {})]
    assert heard(graph, "timer one minutes") == []
    assert is_rejected(heard(graph, "timer ninety minutes"))


def test_a_plain_number_wins_over_an_everyday_one(compiled):
    graph = compiled(sentences("set [to] {1..99:n}"))
    assert heard(graph, "set two five") == [("c0", {"n": 5})]
    assert heard(graph, "set three five") == [("c0", {"n": 35})]


def test_a_list_with_a_unit_is_not_followed_by_one(compiled):
    text = sentences("前進{d}公尺", tail='[lists.d]\nunit = "m"\nrange = { from = 1, to = 2 }')
    with pytest.raises(KoulingError, match="hears “公尺” by itself"):
        compiled(text)


def in_modes(first, second):
    return f"""mode = "a"
    command = [
      {{ text = "one", sentences = "{first}", modes = ["a"], confirm = true }},
      {{ text = "other", sentences = "{second}", modes = ["b"] }},
    ]"""


def test_modes_may_share_a_sentence(compiled):
    shared = compiled(in_modes("上{1..5:n}格", "上{1..9:n}格"))
    assert list(shared.graph.homophones.values()) == [(1,)]
    assert heard(shared, "上三格") == [("one", {"n": 3})]
    assert heard(shared, "上八格") == [("other", {"n": 8})]
    assert "     確定  que4 ding4 (confirms)" in list(listing(shared))


@pytest.mark.parametrize("other", ["上三格", "上{1..5:m}格", "上{0.5..5,0.5:n}格"])
def test_modes_cannot_share_a_sentence_with_different_slots(compiled, other):
    with pytest.raises(KoulingError, match=r"“one” and “other” are both read .* different slots"):
        compiled(in_modes("上{1..5:n}格", other))


def test_a_short_stop_shares_no_node_with_a_longer_one(compiled):
    graph = compiled("go\nstop|halt|freeze|stop now|halt now").graph
    firsts = [arc for arc in graph.arcs if arc.stop and not arc.source]
    (stop,) = (arc for arc in firsts if arc.units[0].name == "S")
    assert [arc for arc in firsts if arc.target == stop.target] == [stop]
