from datetime import date
from uuid import UUID

import pytest

from stepwell import Context, ContextVariables, Message, get_last_index


def test_the_dictionary_interface():
    variables = ContextVariables(data={"a": 1, "none": None})
    variables.set("b", 2)
    variables["c"] = 3
    variables.update({"d": 4}, e=5)
    del variables["a"]
    assert (variables.remove("b"), variables.remove("b")) == (True, False)
    assert (variables.pop("c"), variables.pop("c", "gone"), variables.setdefault("d", 0)) == (3, "gone", 4)
    assert variables.get("none", "default") is None and variables.get("a", "default") == "default"
    assert list(variables) == list(variables.items()) == [("none", None), ("d", 4), ("e", 5)]
    assert dict(variables) == {**variables} == variables.to_dict() == ContextVariables.from_dict(variables.to_dict())
    assert ("d" in variables, variables.contains("a"), len(variables)) == (True, False, 3)
    assert (list(variables.keys()), list(variables.values())) == (["none", "d", "e"], [None, 4, 5])
    assert ContextVariables.model_validate_json(variables.model_dump_json()) == variables
    variables.clear()
    assert not variables


def test_mistakes_with_variables_are_errors():
    with pytest.raises(KeyError, match="missing"):
        ContextVariables()["missing"]
    with pytest.raises(ValueError, match="Extra inputs"):
        ContextVariables(a=1)
    with pytest.raises(TypeError):
        ContextVariables().set(1, "x")


def dialog(turns):
    context = Context()
    for number in range(turns):
        context.add_request(Message(text=f"request {number}"))
        context.add_response({"text": f"response {number}"})
        context.add_label(("flow", f"node {number}"))
    return context


def test_last_index_is_the_largest():
    assert (get_last_index({5: "", 2: ""}), get_last_index({})) == (5, -1)


def test_last_entries():
    empty, full = Context(), dialog(2)
    assert (empty.last_request, empty.last_response, empty.last_label, empty.current_node) == (None,) * 4
    assert (full.last_request.text, full.last_response.text) == ("request 1", "response 1")
    assert full.last_label == ("flow", "node 1")
    empty.last_request = full.last_response = Message("set")
    assert empty.requests == {0: Message("set")} and full.responses[1] == Message("set")
    with pytest.raises(ValueError):
        full.add_label("not a pair")


def test_clearing():
    context = dialog(4)
    context.misc["kept"] = True
    context.clear(2)
    context.add_request("next")
    assert (list(context.requests), list(context.labels), context.misc) == ([2, 3, 4], [2, 3], {"kept": True})
    context.clear(1, ["misc", "labels"])
    assert (list(context.requests), list(context.labels), context.misc) == ([2, 3, 4], [3], {})
    context.clear(0)
    assert context.requests == context.responses == context.labels == {}
    for arguments in [(-1,), (1, ["request"])]:
        with pytest.raises(ValueError, match="Cannot"):
            context.clear(*arguments)


@pytest.mark.parametrize("identifier", [UUID(int=1), str(UUID(int=1)), 7, "7"])
def test_a_json_round_trip_changes_nothing(identifier):
    context = dialog(11)
    context.id = identifier
    context.misc = {"pair": (1, 2), "by_number": {1: date(2020, 1, 1)}}
    back = Context.cast(context.model_dump_json())
    assert back == context and type(back.id) is type(identifier)


def test_casting():
    context = dialog(1)
    assert Context.cast(context) is context
    assert Context.cast(None, id=3).id == 3 and isinstance(Context.cast().id, UUID)
    assert list(Context.cast({"requests": {10: {"text": "b"}, 2: {"text": "a"}}}).requests) == [2, 10]
    assert list(Context.sort_dict_keys({3: "", 1: ""})) == [1, 3]
    with pytest.raises(ValueError, match="Cannot make a Context"):
        Context.cast(3.5)
