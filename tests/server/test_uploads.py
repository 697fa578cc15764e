"""Nothing of an upload outlasts it, and no routine about one answers from other data."""

import socket
from pathlib import Path
from uuid import uuid4

import pytest

from server.test_routes_of_the_page import upload

ROWS = "time,flow\n2024-01-01 00:00,{}\n2024-01-01 01:00,{}\n"


def files_with(folder, text):
    return [file for file in folder.rglob("*") if file.is_file() and text.encode() in file.read_bytes()]


def test_deleting_an_upload_deletes_its_parsed_copies(bundled, thread):
    def kept():
        places = bundled.project.folder / "user-cache/stepwell/recordings", Path(bundled.db).parent / "uploads"
        return {file for place in places for file in place.rglob("*") if file.is_file() and file.stat().st_size}

    before = kept()
    file = upload(bundled.http, "rig.csv", ROWS.format(10, 12)).json()
    assert "flow: 11" in bundled.post(f"/threads/{thread}/turns", text="mean flow", upload=file["id"])["answer"]
    assert len(kept() - before) > 1
    bundled.http.delete(f"/uploads/{file['id']}").raise_for_status()
    assert kept() - before == set()


def test_an_uploader_is_never_sent_to_channels_toml(bundled, thread):
    timeless = upload(bundled.http, "list.csv", "a,b\n1,2\n3,4\n").json()["id"]
    assert "Say so under “Correct how it is read”" in bundled.http.get("/data", params={"upload": timeless}).text
    file = upload(bundled.http, "rig.csv", ROWS.format(10, 12)).json()["id"]
    for text in ("energy report", "mean flow per shift", "is everything OK?"):
        answer = bundled.post(f"/threads/{thread}/turns", text=text, upload=file)["answer"]
        assert ("failed" in answer or "To set one" in answer) and "toml" not in answer


def test_a_kill_during_an_upload_leaves_no_part_of_it(serving):
    with serving() as server, socket.create_connection(("127.0.0.1", server.port)) as connection:
        whole, uploads = upload(server.http, "whole.csv", b"whole").json(), Path(server.db).parent / "uploads"
        head = "POST /uploads?name=a.csv HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/octet-stream\r\n"
        # More than the sockets' buffers hold, so the server has written some of it when this returns.
        connection.sendall(f"{head}Content-Length: 90000000\r\n\r\n".encode() + b"private," * 5_000_000)
        server.process.kill()
        server.process.wait()
    assert files_with(uploads.parent, "private") == []
    left = uploads / "owner" / "cut-off"  # as a kill left it in release 0.2
    left.mkdir(parents=True)
    (left / ".0a1b2c3d.part").write_text("private")
    with serving() as server:
        assert not left.exists() and server.get("/uploads") == [whole]


@pytest.mark.parametrize("how", ["runs", "turns"])
def test_a_routine_about_an_upload_asks_for_its_data(bundled, thread, how):
    first, second = (upload(bundled.http, "rig.csv", ROWS.format(*values)).json() for values in ((10, 12), (20, 22)))
    bundled.post(f"/threads/{thread}/turns", text="mean flow", upload=first["id"])
    assert bundled.post("/routines", thread=thread, name=f"rig_{how}")["asks_for_data"] == "rig.csv"
    order = {"name": f"rig_{how}"} if how == "runs" else {"text": f"run rig {how}"}
    turn = bundled.post(f"/threads/{uuid4().hex}/{how}", **order)
    assert turn["status"] == "failed" and "rig.csv" in turn["answer"] and turn["contexts"] == {}
    assert "flow: 11" in bundled.post(f"/threads/{thread}/{how}", **order)["answer"]
    assert "flow: 21" in bundled.post(f"/threads/{uuid4().hex}/{how}", **order, upload=second["id"])["answer"]


def test_turns_about_different_data_are_not_one_routine(bundled, thread):
    bundled.post(f"/threads/{thread}/turns", text="mean flow")
    file = upload(bundled.http, "rig.csv", ROWS.format(10, 12)).json()
    bundled.post(f"/threads/{thread}/turns", text="maximum flow", upload=file["id"])
    assert "different data" in bundled.http.post("/routines", json={"thread": thread, "name": "mixed"}).text
    assert bundled.post("/routines", thread=thread, name="only_first", turns=[1])["asks_for_data"] == ""


def test_on_the_command_line_only_the_flag_gives_a_routine_its_data(bundled, thread):
    project, file = bundled.project, bundled.project.write("elsewhere/rig.csv", ROWS.format(10, 12))
    env = {"STEPWELL_EMBEDDINGS": "none"}
    project.run("ask", "mean flow", "-t", thread, "--data", file, env=env)
    project.run("routines", "save", thread, "by_flag", env=env)
    assert "--data" in project.run("run", "by_flag", status=1, env=env | {"STEPWELL_DATA": "data"}).stdout
    assert "flow: 11" in project.run("run", "by_flag", "--data", file, env=env).stdout
