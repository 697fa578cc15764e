import asyncio
import json

from stepwell import (
    Assistant,
    ClockAndDataProvider,
    ContextProvider,
    EarlierTurnsProvider,
    OpenWorkProvider,
    TemporalScope,
)
from stepwell.testing import ScriptedModel, answer, plan


class Probe(ContextProvider):
    SCOPE = TemporalScope.CURRENT

    def __init__(self, name, work):
        self.NAME, self.work = name, work

    async def context(self, request):
        return await self.work(request)


async def test_a_slow_and_a_broken_provider_are_reported_and_the_turn_goes_on(lab):
    requests = []

    async def good(request):
        requests.append(request)
        return "fine"

    providers = [Probe("slow", lambda _: asyncio.sleep(60)), Probe("broken", lambda _: 1 / 0), Probe("good", good)]
    with ScriptedModel(answer("one"), answer("two")) as model:
        async with lab.open(registry=lab.registry(providers=providers), model=model, provider_timeout=0.3) as assistant:
            await assistant.ask("first", "t")
            events = [event async for event in assistant.stream("second", "t")]
    notices = " ".join(event.text for event in events if event.type == "notice")
    assert "`slow` timed out" in notices and "`broken`" in notices and events[-1].turn.answer == "two"
    assert [(request.text, request.initial_run) for request in requests] == [("first", True), ("second", False)]
    assert [(each.peer_input, each.cognitive_output) for each in requests[1].recent_interactions] == [
        ("first", "one"),
        ("second", None),
    ]


async def test_a_turn_with_no_model_asks_no_provider(lab):
    lab.add("look")
    asked = []

    async def note(request):
        asked.append(request.text)

    registry = lab.registry(providers=[Probe("probe", note)])
    async with lab.open(registry=registry) as assistant:
        assert (await assistant.ask("look", "t")).status == "answered"
    with ScriptedModel(answer("Fine.")) as model:
        async with lab.open(registry=registry, model=model) as assistant:
            assert (await assistant.run("look", thread="t")).status == "answered"
            await assistant.ask("How is it?", "t")
    assert asked == ["How is it?"]


async def test_the_stock_providers(lab, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "pump.csv").touch()
    lab.add("move", requires_approval=True)
    registry = lab.registry(providers=[EarlierTurnsProvider(), ClockAndDataProvider(), OpenWorkProvider()])
    with ScriptedModel(*[answer("Fine.")] * 7, plan("move"), answer("Yes.")) as model:
        async with lab.open(registry=registry, model=model, data=tmp_path / "data", provider_timeout=60) as assistant:
            for text in ["The chiller was serviced", *["Small talk"] * 6, "Move it"]:
                await assistant.ask(text, "t")
            watching = assistant.watch()
            assert (await anext(watching))["open_work"] == {"threads_waiting_for_approval": ["t"]}
            await watching.aclose()
            await assistant.ask("Was the chiller serviced?", "t")
    blocks = dict(block.split('">\n', 1) for block in model.calls[-1][-1].text.split('<data name="')[1:])
    assert "The chiller was serviced" in blocks["historical context"]
    assert "pump.csv" in blocks["current context"]
    assert '"capability":"move"' in blocks["prospective context"]


async def test_a_note_is_kept_word_for_word_and_reaches_later_prompts(tmp_path):
    note = "the flow sensor reads 3 too high in May, and nobody knows why"
    async with Assistant.open(db=tmp_path / "db") as assistant:
        assert (await assistant.ask(f"Remember that {note}", "t")).answer == f"Noted: {note}"
        assert (await assistant.ask("What did I ask you to remember?", "t")).answer == f"- {note}"
    with ScriptedModel(answer("It does.")) as model:
        async with Assistant.open(db=tmp_path / "db", model=model, provider_timeout=60) as assistant:
            await assistant.ask("Is the sensor right?", "t")
    assert f'"notes":["{note}"]' in model.calls[0][-1].text


def test_watch_shows_each_change_and_calls_no_model(project, model_server):
    project.write(
        "registry.py",
        """
        import asyncio
        from stepwell import ContextProvider, Registry, TemporalScope

        class Counter(ContextProvider):
            NAME, SCOPE, value = "counter", TemporalScope.CURRENT, 0

            async def context(self, request):
                return self.value

            async def subscribe(self):
                for self.value in (1, 2):
                    yield
                    await asyncio.sleep(0.2)

        registry = Registry(providers=[Counter()])
        """,
    )
    lines = project.run("watch", "--json", env=model_server.env).stdout.splitlines()
    assert json.loads(lines[-1]) == {"counter": 2} and len(lines) > 1 and model_server.requests == []
