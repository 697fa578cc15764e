import importlib.util
import random
from pathlib import Path

import pytest
from hypothesis import given, settings, strategies as st

from stepwell.timeseries.problems import QueryError
from stepwell.timeseries.sources.catalog.finding import ChannelCatalog
from stepwell.timeseries.sources.catalog.index import Index
from stepwell.timeseries.sources.catalog.indexing import build_index
from stepwell.timeseries.sources.catalog_file import CatalogEntry
from stepwell.timeseries.sources.patterns import names_like, pattern_of

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
SYSTEM = "Water Works: Moves water from the river. It has pumps, valves and a flow meter. Typical pressure: 4 bar."
PUMP = "Lift Pumps: They raise the pressure. There are four in each hall."
SIGNALS = {
    "Flow": "Flow readback in litres a second. It follows the speed.",
    "FlowSet": "Flow setpoint. The speed is adjusted to meet it.",
    "Flow:Error": "Flow error. The readback less the setpoint.",
    "Speed": "Shaft speed readback.",
    "TempIn": "Inlet temperature.",
    "TempOut": "Outlet temperature.",
    "Ready": "Ready status.",
}
WORKS = [
    *(
        CatalogEntry(f"H{hall:02}:LP{pump}:{signal}", f"{SYSTEM} {PUMP} {text}")
        for hall in (1, 2, 3)
        for pump in (1, 2, 3, 4)
        for signal, text in SIGNALS.items()
    ),
    CatalogEntry("RIVER:Level", f"{SYSTEM} River Gauge: It stands at the weir. Level in metres.", "m", ("stage",)),
    CatalogEntry("RIVER:Temp", f"{SYSTEM} River Gauge: It stands at the weir. Water Temperature (C): At 1 m."),
]


@pytest.fixture(scope="module")
def works():
    return ChannelCatalog(WORKS, {"LP": ["big blue"], "Speed": ["revs"]})


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("flow of pump 2 in hall 3", "H03:LP2:Flow"),
        ("What are the pump flows in halls 1 and 3?", "H{01,03}:LP*:Flow"),
        ("flow set points of pumps 2-4, hall one", "H01:LP{2..4}:FlowSet"),
        ("set the flow of LP1 in hall 2 to 40", "H02:LP1:FlowSet"),
        ("flow errors in the third hall", "H03:LP*:Flow:Error"),
        ("inlet and outlet temps of pump 1 in hall 1", "H01:LP1:Temp*"),
        ("flow setpoint and readback for hall 2, first two devices", "H02:LP{1,2}:Flow{,Set}"),
        ("speed of pump 1 in hall 1 and flow of pump 2 in hall 3", "H01:LP1:Speed | H03:LP2:Flow"),
        ("speeds in hall 1 except pump 3", "H01:LP{1,2,4}:Speed"),
        ("speeds of the last pump in halls 2 through 3", "H{02,03}:LP4:Speed"),
        ("speeds of the odd pumps in hall 1", "H01:LP{1,3}:Speed"),
        ("Is pump 4 in hall 1 ready?", "H01:LP4:Ready"),
        ("all channels of pump 4 in hall 1", "H01:LP4:*"),
        ("outlet temprature of pump 1 in hall 1", "H01:LP1:TempOut"),
        ("revs of big blue 2 in hall 2", "H02:LP2:Speed"),
        ("speeds of pumps 1..3 in hall no. 2 over the last 24 hours", "H02:LP{1..3}:Speed"),
        ("set the flow of pump 1 in hall 2 to 40 l/s", "H02:LP1:FlowSet"),
        ("river level", "RIVER:Level"),
        ("stage", "RIVER:Level"),
        ("show h01:lp1:flow:error", "H01:LP1:Flow:Error"),
        ("H02:*:Speed", "H02:LP{1..4}:Speed"),
    ],
)
def test_a_request_gives_the_whole_set(works, text, meant):
    found = works.find(text)
    assert sorted(found.names) == sorted(works.like(meant)) != []
    assert found.sure


@pytest.mark.parametrize("text", ["", "?", "coffee machine", "speed of pump 9", "flow in hall 7", "turbine vibration"])
def test_what_is_not_there_gives_no_names(works, text):
    found = works.find(text)
    assert (found.names, found.sure) == ((), False)


def test_several_readings_are_offered_as_groups(works):
    found = works.find("temperature of pump 1 in hall 2")
    assert not found.sure
    assert [group.pattern for group in found.groups[:2]] == ["H02:LP1:TempIn", "H02:LP1:TempOut"]
    assert "Inlet temperature" in found.groups[0].description


def test_a_word_that_no_channel_has_is_never_passed_over(works):
    found = works.find("speed of the standby pump 2 in hall 1")
    assert (found.names, found.sure, found.missed) == (("H01:LP2:Speed",), False, ("standby",))


def test_names_alone_are_enough():
    names = [f"AHU-{unit}/{point}" for unit in (1, 2) for point in ("SAT", "SAT-SP", "RAT", "DMPR-POS")]
    catalog = ChannelCatalog(map(CatalogEntry, [*names, "VAV-2-14/TEMP", "VAV-2-3/TEMP", "VAV-3-14/TEMP"]))
    assert catalog.find("damper positions").names == ("AHU-1/DMPR-POS", "AHU-2/DMPR-POS")
    assert catalog.find("supply air temperature setpoint of air handling unit 2").names == ("AHU-2/SAT-SP",)
    assert catalog.find("temperature at VAV 2-14").names == ("VAV-2-14/TEMP",)


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("wind speed at turbine 2", "T2.WS"),
        ("all signals of the last turbine", "T3.*"),
        ("turbine 1 gearbox oil temperature", "T1.GBXOILTMP"),
        ("outdoor air temperature", "OAT"),
        ("temperatures", "OAT | T*.GBXOILTMP"),
        ("pH", "Sump_pH"),
        ("carbon dioxide", "CO2"),
        ("IT load", "IT_LOAD"),
        ("loads of feeders A to C", "FEEDER_{A,B,C}_LOAD"),
    ],
)
def test_words_meet_however_either_side_shortens_them(text, meant):
    names = [f"T{n}.{point}" for n in (1, 2, 3) for point in ("WS", "GBXOILTMP", "TurbineState", "YawRate")]
    names += ["OAT", "Sump_pH", "CO2", "IT_LOAD", *(f"FEEDER_{letter}_LOAD" for letter in "ABCD")]
    catalog = ChannelCatalog(map(CatalogEntry, names))
    assert sorted(catalog.find(text).names) == sorted(catalog.like(meant)) != []


@pytest.mark.parametrize("text", ["level and speed of pump 2 in hall 1", "speeds above 3", "speeds except the river"])
def test_it_is_not_sure_where_words_had_no_effect(works, text):
    assert not works.find(text).sure


def test_a_channel_that_is_described_more_tersely_stays_in_its_set():
    about = {"BFP1_FLT": "Boiler feed pump 1 fault", "BFP2_FLT": "No.2 fault", "CEP1_FLT": "Condensate pump 1 fault"}
    found = ChannelCatalog(CatalogEntry(*one) for one in about.items()).find("boiler feed pump faults")
    assert (found.names, found.sure) == (("BFP1_FLT", "BFP2_FLT"), True)


def test_a_catalog_is_read_from_its_file(tmp_path):
    (tmp_path / "tags.csv").write_text(
        "name,description\nTI1,Tank 1 temperature\nTI2,Tank 2 temperature\nLI1,Tank 1 level"
    )
    assert ChannelCatalog.read(str(tmp_path / "tags.csv")).find("tank temperatures").names == ("TI1", "TI2")


def test_a_saved_index_finds_the_same(works, tmp_path):
    build_index(WORKS).save(tmp_path / "index.npz")
    text = "flows of pumps 1 and 2 in hall 3"
    assert ChannelCatalog(Index.load(tmp_path / "index.npz")).find(text) == works.find(text)


def test_a_request_past_the_limits_is_refused(works):
    with pytest.raises(QueryError, match="1,000 characters"):
        works.find("flow " * 300)
    with pytest.raises(QueryError, match="24 things"):
        works.find("flow, " * 30)


WORDS = st.sampled_from(
    ["pump", "hall", "1", "2-3", "first", "last", "and", ",", "except", "#", "3rd", "*", "{", "A", "²"]
)
TEXTS = st.lists(WORDS | st.text(max_size=6), max_size=8).map(" ".join)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.builds(CatalogEntry, TEXTS, TEXTS), max_size=4), TEXTS)
def test_any_list_and_any_request_give_names_of_the_list(entries, text):
    found = ChannelCatalog(entries).find(text)
    assert set(found.names) <= {entry.name for entry in entries}


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.data())
def test_a_pattern_stands_for_just_its_names(data):
    every = [f"S{a}:P{b}.{end}" for a in ("1", "2", "3", "01", "02") for b in range(8, 13) for end in "XY"]
    chosen = data.draw(st.sets(st.sampled_from(every), min_size=1))
    assert set(names_like(pattern_of(sorted(chosen)), every)) == chosen


@pytest.mark.parametrize("file", sorted((BENCHMARKS / "facilities").glob("*.toml")), ids=lambda file: file.stem)
def test_the_same_code_serves_other_facilities_and_passes_over_no_word(file):
    spec = importlib.util.spec_from_file_location("finding_channels", BENCHMARKS / "finding_channels.py")
    spec.loader.exec_module(benchmark := importlib.util.module_from_spec(spec))
    entries, cases = benchmark.facility(file)
    catalog, chance = ChannelCatalog(entries), random.Random(1)
    wrong = [found for case in cases if set((found := catalog.find(case["query"])).names) != set(case["expected"])]
    assert len(wrong) <= 0.1 * len(cases)
    assert not any(found.sure for found in wrong)
    for case in chance.sample(cases, 10):
        words = case["query"].split()
        words.insert(chance.randrange(len(words)), chance.choice(["spare", "old", "near", "west", "other"]))
        found = catalog.find(" ".join(words))
        assert not found.sure or set(found.names) != set(case["expected"]), words
