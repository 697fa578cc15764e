import random
import re

import pytest

from stepwell.timeseries import Query, QueryError, Unclear, open_recordings
from stepwell.timeseries.capabilities.saying import in_words
from stepwell.timeseries.capabilities.typing_help import continuations
from stepwell.timeseries.english.reader import read
from stepwell.timeseries.problems import RecordingError
from stepwell.timeseries.query.earlier import Earlier
from stepwell.timeseries.query.run import answer
from stepwell.timeseries.query.scope import Scope
from support.corpus import conversations, query_in, read_in_turn
from support.random_requests import meaning, requests

BUNDLED = conversations()["bundled"]
# Each of these changes what is asked wherever it stands, or makes no sense there.
MEANINGFUL = [
    "not", "off", "before", "after", "except", "without", "never", "absolute", "median", "rolling", "hourly",
    "twice", "squared", "weekends", "Mondays", "yesterday", "above", "below", "missing", "longest", "second", "half",
    "ratio", "minus", "zero", "gallons", "boiler", "stuck", "negative", "compressor", "early", "estimated", "raw",
    "inside", "gross", "inverse", "double",
]  # fmt: skip
IDIOM = re.compile("absolute (highest|lowest|maximum|minimum)")


def test_each_request_of_the_corpus_is_read_as_its_label(scope):
    lines = [line for turns in BUNDLED for line in read_in_turn(turns, scope) if not line.label.startswith("~")]
    assert len(lines) > 300
    assert [(line.request, line.reading) for line in lines if line.reading != line.label] == []


def test_the_order_of_clauses_does_not_matter(scope):
    for text, query in requests(80, seed=1):
        assert meaning(query_in(read(text, scope, Earlier())), scope) == meaning(query, scope), text


def test_a_query_said_in_words_is_read_back_as_itself(scope):
    for _, query in requests(80, seed=2):
        text = in_words("analyze", query.given(), scope)
        assert meaning(query_in(read(text, scope, Earlier())), scope) == meaning(query, scope), text


@pytest.mark.parametrize("seed", [3, 4])
def test_a_word_with_a_meaning_is_never_passed_over(scope, seed):
    chance, ignored = random.Random(seed), []
    for text, query in requests(80, seed):
        words, word = text.split(), chance.choice(MEANINGFUL)
        words.insert(chance.randint(0, len(words)), word)
        found = read(" ".join(words), scope, Earlier())
        is_same = found and found.parameters and meaning(query_in(found), scope) == meaning(query, scope)
        adds_nothing = word.lower().removesuffix("s") in text.lower() or IDIOM.search(" ".join(words))
        ignored += [" ".join(words)] if is_same and not adds_nothing else []
    assert ignored == []


def test_no_jumble_of_known_words_raises_anything_but_a_stated_error(scope):
    chance, earlier, clear = random.Random(12), Earlier(), 0
    words = [word for turns in BUNDLED for request, _ in turns for word in request.split()]
    for _ in range(250):
        found = read(" ".join(chance.choices(words, k=chance.randint(1, 9))), scope, earlier)
        if found and found.parameters and found.task == "analyze":
            earlier, clear = Earlier(Query(**found.parameters)), clear + 1
            try:
                answer(earlier.query, scope)
            except (QueryError, RecordingError, Unclear):
                earlier = Earlier()
    assert clear > 8


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("mean flow by", ["mean flow by day", "mean flow by hour of the day"]),
        ("how long was fl", ["how long was flow below 160"]),
        ("frobnicate", []),
    ],
)
def test_what_is_offered_while_typing_goes_on_from_the_last_words(scope, typed, offered):
    assert continuations(typed, scope, Earlier()) == offered


def test_a_request_that_is_too_long_is_refused_for_that(scope):
    assert "1,000 characters" in read("mean flow above " + "1, " * 500, scope, Earlier()).question


def test_a_site_adds_words_of_its_own(tmp_path, scope):
    (tmp_path / "log.csv").write_text("time,flow\n2024-01-01,1\n2024-01-02,3\n")
    (tmp_path / "channels.toml").write_text('[words.measure]\nmean = ["mittel"]\n')
    found = read("mittel flow", Scope(open_recordings(tmp_path), scope.zone), Earlier())
    assert found.parameters == {"of": ["flow"], "measure": ["mean"]}
    assert read("mittel flow", scope, Earlier()).question


@pytest.mark.parametrize("table", ['[words.filler]\nany = ["bitte"]', '[words.task]\nline = ["zeichne"]'])
def test_a_site_s_words_of_no_known_kind_or_meaning_are_refused(tmp_path, scope, table):
    (tmp_path / "log.csv").write_text("time,flow\n2024-01-01,1\n2024-01-02,3\n")
    (tmp_path / "channels.toml").write_text(table)
    with pytest.raises(RecordingError, match=r"\[words\.(filler|task)]"):
        read("mean flow", Scope(open_recordings(tmp_path), scope.zone), Earlier())
