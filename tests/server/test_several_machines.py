"""Two servers that share nothing but PostgreSQL."""

import shutil
from contextlib import ExitStack
from pathlib import Path
from uuid import uuid4

import pytest

from server.conftest import _serving
from server.test_routes_of_the_page import upload
from server.test_uploads import ROWS, files_with
from stepwell.context.artifact import PART_BYTES, digest_of
from stepwell.server.access.identity import KEY_HOLDER
from support.postgres_server import sql
from support.programs import wait_until
from support.project import Project

OLD_UPLOAD = "0123456789abcdef"


@pytest.fixture(scope="module")
def machines(tmp_path_factory, postgres):
    # A database of its own, since the session's other servers watch the usual one.
    usual, database = postgres.empty_database(), f"d{uuid4().hex}"
    sql(usual, f"CREATE DATABASE {database}")
    db = usual.replace("/postgres?", f"/{database}?")
    with ExitStack() as stack:
        servers = []
        for name in ("one", "other"):
            home = tmp_path_factory.mktemp(name)
            project = Project(home / "project")
            for folder in ("capabilities", "context_classes", "data"):
                shutil.copytree(Path(__file__).parents[2] / folder, project.folder / folder, dirs_exist_ok=True)
            project.env = {"STEPWELL_DB": db, "STEPWELL_TZ": "UTC", "STEPWELL_API_KEY": "s3cret-key"}
            project.env |= {"HOME": str(home), "XDG_DATA_HOME": f"{home}/data", "XDG_CACHE_HOME": f"{home}/cache"}
            if name == "one":  # as release 0.2 left it
                owner = digest_of(KEY_HOLDER.encode())
                project.write(f"../data/stepwell/uploads/{owner}/{OLD_UPLOAD}/old.csv", ROWS.format(7001, 7003))
            servers.append(stack.enter_context(_serving(project, **project.env)))
        yield servers
        assert not any("Traceback" in server.log.read_text() for server in servers)


def home_of(server):
    return server.project.folder.parent


def ask(server, thread, text, **more):
    return server.post(f"/threads/{thread}/turns", text=text, **more)["answer"]


def test_an_upload_is_asked_about_anywhere_and_deleted_everywhere(machines, thread):
    one, other = machines
    file = upload(one.http, "rig.csv", ROWS.replace("flow", "seal_leak").format(10, 12)).json()
    assert file in other.get("/uploads")
    assert other.get(f"/completions?start=seal&upload={file['id']}") == ["seal_leak"]
    assert "seal leak: 11" in ask(other, thread, "mean seal_leak", upload=file["id"])
    assert "seal leak: 12" in ask(one, thread, "and the maximum?")
    assert all(files_with(home_of(server), "time,seal_leak") for server in machines)
    one.http.delete(f"/uploads/{file['id']}").raise_for_status()
    wait_until(lambda: not any(list(home_of(server).rglob(file["id"])) for server in machines))
    assert not any(files_with(home_of(server), "time,seal_leak") for server in machines)
    assert sql(one.db, "SELECT 1 FROM contents WHERE position('time,seal_leak' IN body) > 0") == []
    assert other.post(f"/threads/{thread}/turns", text="minimum seal_leak")["contexts"] == {}


def test_an_upload_that_a_release_kept_as_a_file_is_found_by_all_and_stays_deleted(machines, thread):
    one, other = machines
    assert "flow: 7002" in ask(other, thread, "mean flow", upload=OLD_UPLOAD).replace(",", "")
    other.http.delete(f"/uploads/{OLD_UPLOAD}").raise_for_status()
    wait_until(lambda: not list(home_of(one).rglob("old.csv")))
    assert OLD_UPLOAD not in [file["id"] for file in one.get("/uploads")]


def test_saved_files_are_downloaded_from_the_other(machines, thread):
    one, other = machines
    rows = "".join(f"{1_700_000_000 + second},{second}.25\n" for second in range(300_000))
    file = upload(other.http, "long.csv", f"time,flow\n{rows}").json()
    for name in ("plot", "export"):
        one.post(f"/threads/{thread}/runs", name=name, parameters={"of": ["flow"]}, upload=file["id"])
    artifacts = other.get(f"/threads/{thread}/artifacts")
    assert len(artifacts) == 2 and min(file["size"], artifacts[1]["size"]) > PART_BYTES
    for artifact in artifacts:
        saved = home_of(one) / "data/stepwell/files" / artifact["name"]
        assert other.http.get(f"/threads/{thread}/artifacts/{artifact['digest']}").content == saved.read_bytes()


def test_a_routine_that_is_saved_on_one_runs_on_the_other_at_once(machines, thread):
    one, other = machines
    ask(one, thread, "mean flow in May 2025")
    one.post("/routines", thread=thread, name="may_flow")
    assert "204.306" in other.post(f"/threads/{uuid4().hex}/runs", name="may_flow")["answer"]
    assert "204.306" in ask(other, uuid4().hex, "run may flow")
    assert "already" in other.http.post("/routines", json={"thread": thread, "name": "may_flow.json"}).text
    shown = other.project.run("routines", "show", "may_flow").stdout
    other.project.write("routines/may_flow.toml", shown.replace("mean flow in May 2025", "Edited", 1))
    assert [routine["description"] for routine in other.get("/routines")] == ["Edited"]
    other.project.run("routines", "delete", "may_flow")
    assert one.get("/routines") == []
    assert [routine["description"] for routine in other.get("/routines")] == ["Edited"]
