"""Every command is a new process, so each turn also crosses a restart."""

import shutil
from pathlib import Path

import pytest

from support.model_server import call

EXAMPLE = Path(__file__).parents[2] / "examples" / "support_desk"


@pytest.fixture
def desk(project, model_server):
    shutil.copytree(EXAMPLE, project.folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".stepwell"))
    project.env |= model_server.env
    return project


def path_of(turn):
    return [step["capability"] for step in turn["plan"]["steps"]]


def test_a_refund_passes_the_login_gate_and_waits_for_approval(desk, model_server):
    payments = desk.folder / ".stepwell" / "payments.log"
    assert "is in order" in desk.run("check").stdout
    model_server.will_say(call("transfer_to_billing_1"), "Your account and PIN, please.")
    asked = desk.json("ask", "I want a refund for my light", "-t", "t")
    assert (asked["status"], path_of(asked)) == ("needs_input", ["triage", "billing", "login"])
    assert "open_ticket" not in str(model_server.requests[0]["tools"])

    model_server.will_say(
        call("sign_in", account="A-100", pin="0000"),
        call("sign_in", account="A-100", pin="4821"),
        call("list_orders"),
        call("refund", order="7001", euros=39),
    )
    held = desk.json("ask", "A-100, 4821", "-t", "t", status=3)
    assert path_of(held) == ["login", "billing"] and "for the account A-100" in model_server.sent()
    assert held["approvals"][0]["parameters"] == {"order": "7001", "euros": 39} and not payments.exists()

    model_server.will_say("Refunded.")
    done = desk.json("approve", "t", "--expect", held["approvals"][0]["digest"])
    assert (done["answer"], done["usage"]["model_calls"], model_server.script) == ("Refunded.", 5, [])
    assert [line.split()[1:] for line in payments.read_text().splitlines()] == [["7001", "39.00"]]
    assert desk.json("vars", "t") == {"account": "A-100", "failed_fixes": 0, "refunded": ["7001"]}


def test_two_failed_fixes_escalate(desk, model_server):
    model_server.will_say(call("transfer_to_workshop_2"), call("note_failed_fix"), "Try charging it. Did that help?")
    desk.run("ask", "Resetting my light did not help", "-t", "t")
    model_server.will_say(call("note_failed_fix"), "A colleague will take over.")
    turn = desk.json("ask", "No", "-t", "t")
    assert path_of(turn) == ["workshop", "open_ticket"] and model_server.script == []
    (ticket,) = desk.json("context", "t")["TICKET"].values()
    assert ticket["requests"] == ["Resetting my light did not help", "No"]
