import csv
import io
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from uuid import uuid4

import pytest

from stepwell import Assistant, Registry
from stepwell.people import system_user

BYTES = {"Content-Type": "application/octet-stream"}


def upload(client, name, content):
    return client.post("/uploads", params={"name": name}, content=content, headers=BYTES)


def test_the_trail_has_decisions_from_http_and_the_command_line(team, thread):
    def heat(name):
        order = {"name": "set_heater", "parameters": {"watts": 250, "label": "=1+1"}}
        return team.client(name).post(f"/threads/{thread}/runs", json=order).json()["approvals"][0]["digest"]

    digest, approver = heat("approver"), team.client("approver")
    assert "second person" in approver.post(f"/threads/{thread}/approve").json()["error"]["message"]
    assert approver.get(f"/threads/{thread}/approvals/{digest}/changes").json()[0]["present"] == "40 W"
    team.client("admin").post(f"/threads/{thread}/approve", json={"expect": digest, "reason": "=cmd|'x'\nok"})
    assert team.project.trace()[-1] == "heated for approver"
    heat("approver")
    team.project.run("reject", thread, "--reason", "too hot", status=None)
    approver.delete(f"/threads/{thread}").raise_for_status()
    first, second = (one for one in team.project.json("audit") if one["thread"] == thread)
    shown = ("asked_by", "decided_by", "decided_via", "decision", "outcome", "parameters")
    assert [first[name] for name in shown] == [
        "approver",
        "admin",
        "http",
        "approved",
        "done",
        {"watts": 250, "label": "=1+1"},
    ]
    assert (second["decided_via"], second["reason"], second["outcome"]) == ("cli", "too hot", "not run")
    assert approver.get("/audit?limit=2").json() == [first, second]
    assert "rejected by" in team.project.run("audit").stdout
    for text in (
        approver.get("/audit?format=csv").content.decode("utf-8-sig"),
        team.project.run("audit", "--csv").stdout,
    ):
        row = next(one for one in csv.DictReader(io.StringIO(text)) if one["id"] == first["id"])
        assert row["reason"] == "'=cmd|'x' ok" and json.loads(row["parameters"]) == first["parameters"]


def test_stop_ends_the_step_and_keeps_what_was_finished(server, thread):
    with ThreadPoolExecutor(1) as pool:
        asked = pool.submit(server.post, f"/threads/{thread}/turns", text="drain the tank")
        server.project.wait_for(f"draining {thread}")
        stopped = server.post(f"/threads/{thread}/stop")
    assert stopped == asked.result() and stopped["status"] == "cancelled"
    assert [one["status"] for one in stopped["results"]] == ["done", "failed"]
    server.release(thread)
    assert server.post(f"/threads/{thread}/turns", text="read the gauge")["turn"] == 2
    assert f"drained {thread}" not in server.project.trace()
    assert server.http.post(f"/threads/{thread}/stop").status_code == 409


def test_a_transcript_pages_and_each_turn_keeps_its_own_result(bundled, thread):
    for day in (1, 2, 2, 3):
        step = {"context_key": "same", "capability": "analyze", "parameters": {"of": "flow", "during": f"{day} June"}}
        bundled.post(f"/threads/{thread}/turns", text=str(day), plan={"steps": [step]})
    last = bundled.get(f"/threads/{thread}/transcript?limit=2")
    earlier = bundled.get(f"/threads/{thread}/transcript?limit=2&before=3")
    assert (last["has_earlier"], earlier["has_earlier"]) == (True, False)
    for turn in earlier["turns"] + last["turns"]:
        (block,) = turn["blocks"]
        assert f'"{turn["request"]} June"' in block["result"]["repeat"]
        details = bundled.get(f"/threads/{thread}/turns/{turn['number']}/step?key=same")
        assert details["outputs"]["QUERY_RESULT.same"] == [block]


def test_a_table_sorts_filters_and_downloads_over_rows_that_the_state_has_no_room_for(bundled, thread):
    bundled.post(f"/threads/{thread}/runs", name="analyze", parameters={"of": "flow", "per": "hour"})
    (turn,) = bundled.get(f"/threads/{thread}/transcript")["turns"]
    (block,) = turn["blocks"]
    table = f"/{block['tables'][0]}"
    assert (block["result"]["tables"][0]["count"], turn["files"]) == (1457, [])
    lowest = bundled.get(f"{table}&sort=1&limit=1")["rows"][0]
    assert (lowest["cells"], lowest["levels"]) == (["17 Jun 2025, 09:00", "96.2 l/min"], {"1": "alarm"})
    assert bundled.get(f"{table}&filter=2025-06-30")["count"] == 24
    saved = bundled.http.get(f"{table}&format=csv&sort=1&name=mean flow/hour")
    assert 'filename="mean-flow-hour.csv"' in saved.headers["content-disposition"]
    assert len(lines := saved.text.splitlines()) == 1458 and lines[1] == "2025-06-17 09:00:00+02:00,96.2"
    assert bundled.http.get(f"{table}9").status_code == 404
    odd = {"name": "", "columns": [{"name": "at", "kind": "time"}], "rows": [["noon"]]}
    assert bundled.http.post("/table", json=odd).status_code == 400


async def test_what_earlier_releases_stored_is_still_shown(bundled):
    fixtures, texts = Path(__file__).parents[1] / "storage" / "fixtures", {}
    async with Assistant.open(Registry(), db=bundled.db, embeddings="none") as assistant:
        for version in (1, 3):
            for name, export in json.loads(
                (fixtures / f"format-{version}" / "bundled_threads.json").read_text()
            ).items():
                await assistant.threads.import_(export)
                texts[name] = bundled.get(f"/threads/{export['thread']}/transcript")["turns"]
    assert all(turn["blocks"] and "no longer fits" not in str(turn) for turns in texts.values() for turn in turns)
    for turn in texts["jobs"][2:]:  # the plot and the jobs: each is one result, with all that its text had
        (block,) = turn["blocks"]
        assert turn["answer"].endswith(block["result"]["repeat"]) and block["result"]["headline"]
        assert len(block["tables"]) == turn["answer"].count("\n\n| ")
        assert all(bundled.get(f"/{table}&sort=0")["rows"] for table in block["tables"])
    assert bundled.get("/threads/old/turns/4/charts?key=report") == []  # it did not store its range


def test_running_a_step_again_takes_what_follows_from_it_and_asks_again(server, thread):
    page = {"context_key": "page", "capability": "write_page", "parameters": {"name": "a", "kind": "x/y"}}
    heat = {"capability": "set_heater", "for_each": "${page.files}", "bind": {"label": "${item.name}"}}
    steps = [{"capability": "read_gauge"}, page, heat | {"context_key": "heat", "parameters": {"watts": 5}}]
    server.post(f"/threads/{thread}/turns", text="all", plan={"steps": steps})
    server.post(f"/threads/{thread}/cancel")
    editable = server.get(f"/threads/{thread}/turns/1/step?key=heat")["editable"]
    assert (editable["bound"], editable["runs"]) == (["label"], ["write_page", "set_heater"])
    again = server.post(f"/threads/{thread}/turns/1/rerun", key="page", parameters={"name": "b", "kind": "x/y"})
    assert [action["parameters"] for action in again["approvals"]] == [{"watts": 5, "label": "b"}]
    assert server.project.trace().count(f"read {thread}") == 1
    assert server.http.post(f"/threads/{thread}/turns/1/rerun", json={"key": "page"}).status_code == 400


def test_a_chart_keeps_the_peaks_and_a_zoom_gives_every_sample(bundled, thread):
    rows = "".join(f"{1_700_000_000 + n},{50 if n == 77_777 else n % 7}\n" for n in range(200_000))
    file = upload(bundled.http, "fast.csv", f"time,level [m]\n{rows}").json()
    bundled.post(f"/threads/{thread}/runs", name="plot", parameters={"of": "level"}, upload=file["id"])
    whole = bundled.http.get(f"/threads/{thread}/turns/1/charts?key=plot")
    [line] = whole.json()[0]["lines"]
    assert (max(line["y"]), line["unit"]) == (50, "m") and len(whole.content) < 300_000
    start = 1000 * (1_700_000_000 + 77_700)
    [line] = bundled.get(f"/threads/{thread}/turns/1/charts?key=plot&start={start}&end={start + 100_000}")[0]["lines"]
    assert set(range(start, start + 100_001, 1000)) <= set(line["x"]) and len(line["x"]) < 110
    assert bundled.get(f"/threads/{thread}/turns/1/charts?key=plot&start=0&end=5")[0]["lines"][0]["x"] == []


def test_anomalies_are_shaded_in_a_chart(bundled, thread):
    bundled.post(f"/threads/{thread}/runs", name="list_anomalies", parameters={"of": "supply_temperature"})
    [chart] = bundled.get(f"/threads/{thread}/turns/1/charts?key=list_anomalies")
    assert len(chart["shaded"]) == 1 and [line["name"] for line in chart["lines"]] == ["supply_temperature"]


def test_a_forecast_is_charted_with_its_band(bundled, thread):
    bundled.post(f"/threads/{thread}/runs", name="forecast", parameters={"of": "water_meter", "level": 20_000})
    [chart] = bundled.get(f"/threads/{thread}/turns/1/charts?key=forecast")
    assert [line["name"] for line in chart["lines"]] == ["water_meter", "trend", "low edge", "high edge"]


def test_a_thread_stays_with_its_upload_and_others_keep_the_projects_data(bundled, thread):
    file = upload(bundled.http, "tank é.csv", "time,flow\n2024-01-01 00:00,1\n2024-01-01 01:00,4\n").json()
    assert bundled.post(f"/threads/{thread}/turns", text="mean flow", upload=file["id"])["answer"].startswith(
        "mean flow: 2.5"
    )
    assert bundled.post(f"/threads/{thread}/turns", text="and the maximum?")["answer"].startswith("maximum flow: 4")
    assert "l/min" in bundled.post(f"/threads/{uuid4().hex}/turns", text="mean flow")["answer"]
    assert bundled.get(f"/completions?start=su&thread={thread}") == [] != bundled.get("/completions?start=su")


@pytest.mark.parametrize(
    "name", ["../a.csv", "a\\b.csv", ".env", "Channels.TOML", "channels.toml.", "a\n.csv", "é" * 101]
)
def test_an_upload_cannot_leave_its_folder_or_be_settings(team, name):
    assert upload(team.client("owner"), name, b"x").status_code == 400


def test_uploads_are_their_users_and_have_limits(team, thread):
    team.add_users(**{thread: "operator"})
    own = team.client(thread)
    assert "5,000 bytes" in upload(own, "a.csv", iter([b"x" * 5000, b"x"])).text and own.get("/uploads").json() == []
    files = [upload(own, "a.csv", b"x" * 5000) for _ in range(11)]
    assert [one.status_code for one in files] == [201] * 10 + [413]
    asked = {"text": "read the gauge", "upload": files[0].json()["id"]}
    assert team.client("admin").post(f"/threads/{thread}/turns", json=asked).status_code == 404


def test_a_report_opens_only_in_a_frame_that_runs_nothing(server, thread):
    server.post(f"/threads/{thread}/runs", name="write_page", parameters={"name": "a.html", "kind": "text/html"})
    [file] = server.get(f"/threads/{thread}/transcript")["turns"][0]["files"]
    headers = server.http.get(f"/threads/{thread}/artifacts/{file['digest']}?inline=true").headers
    assert headers["content-security-policy"].startswith("sandbox; default-src 'none';")
    assert headers["content-disposition"] == "inline"


def test_a_shared_thread_withholds_the_turn_that_shows_a_private_note(team, thread):
    owner, other = team.client("owner"), team.client("viewer")
    owner.post(f"/threads/{thread}/runs", json={"name": "remember_note", "parameters": {"text": "code zebra"}})
    owner.put(f"/threads/{thread}/shares", json={"users": ["viewer"]}).raise_for_status()
    assert "zebra" in owner.get(f"/threads/{thread}/transcript").text
    assert other.get(f"/threads/{thread}/transcript").json()["turns"][0]["request"] == "A private note"
    for path in ("", "/transcript", "/turns", "/context", "/turns/1/step?key=remember_note"):
        assert "zebra" not in other.get(f"/threads/{thread}{path}").text


def test_replies_about_an_upload_hold_until_they_are_taken_back_and_a_wrong_one_changes_nothing(bundled, thread):
    file = upload(bundled.http, "tank.csv", "time,level\n01/02/2024 00:00,1\n01/02/2024 01:00,3\n").json()["id"]
    replies, questions = f"/uploads/{file}/replies", f"/uploads/{file}/questions"
    [doubt] = [one for one in bundled.get(questions) if one["is_open"]]
    for given in ({doubt["key"]: "day first"}, {"unit of level": "m"}):
        bundled.http.post(replies, json={"replies": given}).raise_for_status()
    for wrong in ({"time_column": "level2"}, {"sources": "x"}, {"decimal": ";"}):
        assert bundled.http.post(replies, json={"replies": wrong}).status_code == 422
    asked = {"name": "analyze", "parameters": {"of": "level", "during": "February 2024"}, "upload": file}
    assert bundled.post(f"/threads/{thread}/runs", **asked)["answer"].startswith("mean level: 2 m")
    bundled.http.delete(replies).raise_for_status()
    assert doubt in bundled.get(questions)


def test_another_sees_no_word_of_a_note_whose_plan_waits(team, thread):
    asked = {"text": "Remember that the code is zebra", "review": True}
    assert "zebra" in team.client("owner").post(f"/threads/{thread}/turns", json=asked).text
    own = f"/threads/{thread}"
    for path in ("/threads", "/approvals", f"{own}/transcript", f"{own}/approvals", f"/status?thread={thread}"):
        assert "zebra" not in team.client("admin").get(path).raise_for_status().text
    team.client("owner").post(f"{own}/cancel").raise_for_status()


def test_an_admin_with_the_name_of_the_servers_account_is_another_person(team, thread):
    team.project.run("ask", "Remember that the code is okapi", "-t", thread, "--db", team.db)
    team.add_users(**{(name := system_user().name): "admin"})
    namesake = team.client(name)
    assert namesake.get(f"/threads/{thread}/transcript").json()["turns"][0]["request"] == "A private note"
    namesake.post(f"/threads/{thread}/turns", json={"text": "Remember that mine is tapir"})
    listed = namesake.post(f"/threads/{thread}/turns", json={"text": "What do you remember?"}).json()
    assert listed["answer"] == "- mine is tapir"
