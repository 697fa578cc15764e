"""Questions whose choices are whole readings, and how replies end them."""

from itertools import product

import pytest
from pydantic import BaseModel

from stepwell import Clarification
from support.lab import made

VALUES = {"measure": ("maximum", "minimum", "mean"), "room": ("north", "south", "attic"), "month": ("may", "june")}
SHORT = {"max": "maximum", "min": "minimum", "loft": "attic"}


class Ask(BaseModel):
    measure: str = ""
    room: str = ""
    month: str = "june"


def in_words(ask):
    return f"{ask.measure} in the {ask.room} room, {ask.month}"


def parse(self, text, previous):
    """Every word is a value. What neither the text nor `previous` gives is offered, but never the last value."""
    self.texts.append(text)
    if text == "weather":
        return Clarification("I have no weather.", requests=["list the alarms", "mean south"])
    said = [SHORT.get(word, word) for word in text.split()]
    given = {field: word for word in said for field, values in VALUES.items() if word in values}
    if len(given) < len(said):
        return None
    known = (previous or Ask()).model_dump() | given
    options = ([known[field]] if known[field] else values[:2] for field, values in VALUES.items())
    asks = [Ask(**dict(zip(VALUES, one, strict=True))) for one in product(*options)]
    return asks[0] if len(asks) == 1 else Clarification("Which?", {in_words(ask): ask for ask in asks})


@pytest.fixture
def talk(lab):
    hooks = {"parse": parse, "in_words": staticmethod(in_words), "reads_every_word": True, "Parameters": Ask}
    rooms = lab.add("rooms", provides="R", work=lambda self: " ".join(self.get_parameters().values()), **hooks)
    lab.add("list_alarms", provides="ALARMS", description="List the alarms")

    async def talk(*requests, **attributes):
        for name, value in {"texts": [], **attributes}.items():
            setattr(rooms, name, value)
        async with lab.open() as assistant:
            turns = [await assistant.ask(request, "t") for request in requests]
        talk.texts = rooms.texts
        return turns

    return talk


@pytest.mark.parametrize(
    ("replies", "ran"),
    [
        (["yes"], "maximum north may"),
        (["3"], "minimum north may"),
        (["the second one"], "maximum south may"),
        (["minimum in the south room, may"], "minimum south may"),
        (["south", "2"], "minimum south may"),
        (["the south one please", "minimum"], "minimum south may"),
        (["min south"], "minimum south may"),
        (["mean loft"], "mean attic may"),
        (["loft", "yes"], "maximum attic may"),
        (["7", "2"], "maximum south may"),
        (["1 and 2", "3"], "minimum north may"),
        (["2, but june"], "maximum south june"),
        (["2,2", "2"], "maximum south may"),
        (["not north, minimum"], "minimum south may"),
        (["minimum, not south"], "minimum north may"),
        (["max", "mean", "south"], None),
    ],
)
async def test_a_reply_picks_narrows_or_edits_and_is_never_glued_on(talk, replies, ran):
    *_, last = await talk("may", *replies)
    assert made(last, "R") == [ran or "mean south june"]
    assert set(talk.texts) <= {"may", "june", *replies}


async def test_each_choice_is_one_numbered_line_and_a_narrower_question_has_only_what_is_left(talk):
    first, second = await talk("may", "loft")
    assert first.answer.splitlines()[1::3] == ["1. maximum in the north room, may", "4. minimum in the south room, may"]
    assert second.answer == "Which of these?\n1. maximum in the attic room, may\n2. minimum in the attic room, may"


async def test_a_reply_that_changes_what_was_not_asked_is_a_new_request(talk):
    _, turn = await talk("max may", "min south")
    assert made(turn, "R") == ["minimum south june"]


async def test_words_that_fit_every_choice_are_a_new_request(talk):
    _, turn = await talk("max may", "maximum")
    assert turn.answer.splitlines()[1] == "1. maximum in the north room, june"


@pytest.mark.parametrize("reply", ["yes", "ok", "1 and 2", "1, south"])
async def test_a_vague_reply_does_not_choose_among_several_actions(talk, lab, reply):
    _, turn = await talk("may", reply, changes_world=True)
    assert (lab.ran, turn.status) == ([], "needs_input")


@pytest.mark.parametrize(("reply", "kind"), [("yes", "ALARMS"), ("2", "R"), ("List the alarms", "ALARMS")])
async def test_a_request_that_is_picked_is_planned_as_a_new_one(talk, reply, kind):
    offer, turn = await talk("weather", reply)
    assert offer.answer == "I have no weather.\n1. list the alarms\n2. mean south"
    assert turn.status == "answered" and list(turn.contexts) == [kind]


async def test_some_words_of_an_offered_request_do_not_pick_it(talk):
    _, turn = await talk("weather", "south")
    assert turn.status == "needs_input" and "minimum in the south room" in turn.answer


async def test_nearness_does_not_choose_a_capability_that_has_declined_the_words(lab):
    class At(BaseModel):
        at: str

    careful = {"parse": lambda self, text, previous: None, "reads_every_word": True, "Parameters": At}
    lab.add("what_changed", description="Say what changed on a day in June", **careful)
    async with lab.open(embeddings="none") as assistant:
        assert (await assistant.ask("a day in June")).answer.startswith("I cannot do that here")


class Counting:
    def __init__(self):
        self.texts = []

    def embed_documents(self, texts):
        return [[1.0, len(text)] for text in texts]

    def embed_query(self, text):
        self.texts.append(text)
        return [1.0, len(text)]


async def test_a_request_that_is_read_whole_is_read_once_and_not_embedded(talk, lab):
    await talk()
    async with lab.open(embeddings=(embedder := Counting())) as assistant:
        assert made(await assistant.ask("max south"), "R") == ["maximum south june"]
        assert talk.texts == ["max south"] and "max south" not in embedder.texts
        assert made(await assistant.ask("list alarms please"), "ALARMS")
        assert embedder.texts.count("list alarms please") == 1
