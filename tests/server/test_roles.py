"""Every route, for every role. A route that is not in the table fails the test."""

from uuid import uuid4

import httpx
import pytest

USERS = ("viewer", "owner", "other", "approver", "admin")
OK = "ok"  # the request got past every check of rights
ANYONE = (OK,) * 5
OPERATORS = (403, OK, OK, OK, OK)
APPROVERS = (403, 403, 403, OK, OK)
# For a thread that `owner` has, and that is shared with `viewer`.
READERS = (OK, OK, 404, 404, OK)
OWNERS = (403, OK, 404, 404, OK)
DECIDERS = (403, 403, 404, 404, OK)
COPIERS = (403, OK, 404, 404, OK)
WRONG_FOR_OPERATORS = (403, 400, 400, 400, 400)
UNKNOWN_TO_OPERATORS = (403, 404, 404, 404, 404)
# For a routine and an upload of `owner`'s.
SAVERS = (403, OK, 403, 403, OK)
UPLOADERS = (403, OK, 404, 404, 404)
PUBLIC = ("GET /health", "GET /", "GET /web/{name}")
CHAT = {"messages": [{"id": "1", "role": "user", "content": "read the gauge"}]}

ROUTES = {
    "GET /v1/models": ANYONE,
    "GET /v1/models/{model}": ANYONE,
    "POST /v1/chat/completions": (OWNERS, CHAT),
    "POST /ag-ui": (OWNERS, CHAT | {"threadId": "THREAD", "runId": "r"}),
    "GET /threads": ANYONE,
    "POST /threads": OPERATORS,
    "GET /threads/{thread}": READERS,
    "PATCH /threads/{thread}": (OWNERS, {"title": "New"}),
    "DELETE /threads/{thread}": OWNERS,
    "GET /threads/{thread}/shares": READERS,
    "PUT /threads/{thread}/shares": (OWNERS, {"users": ["viewer"]}),
    "POST /threads/{thread}/fork": COPIERS,
    "GET /threads/{thread}/context": READERS,
    "GET /threads/{thread}/variables": READERS,
    "PATCH /threads/{thread}/variables": (OWNERS, {"set": {"a": 1}}),
    "GET /threads/{thread}/turns": READERS,
    "POST /threads/{thread}/turns": (OWNERS, {"text": "read the gauge"}),
    "POST /threads/{thread}/runs": (OWNERS, {"name": "read_gauge"}),
    "GET /threads/{thread}/events": READERS,
    "POST /threads/{thread}/resume": OWNERS,
    "POST /threads/{thread}/stop": OWNERS,
    "POST /threads/{thread}/cancel": OWNERS,
    "GET /threads/{thread}/approvals": READERS,
    "GET /threads/{thread}/approvals/{digest}/changes": READERS,
    "GET /threads/{thread}/decisions": READERS,
    "POST /threads/{thread}/approve": DECIDERS,
    "POST /threads/{thread}/reject": DECIDERS,
    "GET /threads/{thread}/transcript": READERS,
    "GET /threads/{thread}/turns/{number}/step": READERS,
    "GET /threads/{thread}/turns/{number}/charts": READERS,
    "GET /threads/{thread}/turns/{number}/table": READERS,
    "POST /table": (ANYONE, {"name": "", "columns": [], "rows": []}),
    "POST /threads/{thread}/turns/{number}/rerun": (
        OWNERS,
        {"key": "write_page", "parameters": {"name": "a", "kind": "b"}},
    ),
    "GET /threads/{thread}/artifacts": READERS,
    "GET /threads/{thread}/artifacts/{digest}": READERS,
    "GET /approvals": ANYONE,
    "GET /status": ANYONE,
    "GET /metrics": ANYONE,
    "GET /routines": ANYONE,
    "POST /routines": (COPIERS, {"thread": "THREAD", "name": "THREAD"}),
    "POST /routines/drafts": (COPIERS, {"thread": "THREAD"}),
    "PATCH /routines/{routine}": (SAVERS, {"name": "THREAD"}),
    "DELETE /routines/{routine}": SAVERS,
    "GET /capability": ANYONE,
    "GET /overview": COPIERS,
    "GET /suggestions": COPIERS,
    "GET /completions": COPIERS,
    "POST /typing": (COPIERS, {"text": "pick"}),
    "GET /data": COPIERS,
    "GET /channels": COPIERS,
    "GET /channel": COPIERS,
    "GET /uploads": OPERATORS,
    "POST /uploads": (OPERATORS, b"time,a\n"),
    "DELETE /uploads/{upload}": UPLOADERS,
    "GET /uploads/{upload}/questions": UPLOADERS,
    "POST /uploads/{upload}/replies": (UPLOADERS, {"replies": {}}),
    "DELETE /uploads/{upload}/replies": UPLOADERS,
    "GET /me": ANYONE,
    "POST /session": ANYONE,
    "DELETE /session": ANYONE,
    "GET /users": OPERATORS,
    "GET /audit": APPROVERS,
    # tests/unattended has what each role may do with an alert or a schedule that exists.
    "GET /upkeep": ANYONE,
    "GET /alerts": ANYONE,
    "POST /alerts": (WRONG_FOR_OPERATORS, {"name": "a", "where": "b"}),
    "POST /alert-trials": (WRONG_FOR_OPERATORS, {"name": "a", "where": "b"}),
    "GET /alerts/{name}/history": (404,) * 5,
    "POST /alerts/{name}/ack": UNKNOWN_TO_OPERATORS,
    "POST /alerts/{name}/silence": (UNKNOWN_TO_OPERATORS, {"until": "1h"}),
    "DELETE /alerts/{name}": UNKNOWN_TO_OPERATORS,
    "GET /schedules": ANYONE,
    "POST /schedules": (OPERATORS, {"name": "THREAD", "routine": "read_gauge", "cron": "0 0 29 2 *"}),
    "GET /schedules/{name}/history": (404,) * 5,
    "DELETE /schedules/{name}": UNKNOWN_TO_OPERATORS,
    "GET /boards": ANYONE,
    "POST /boards": ((403, 400, 404, 404, 400), {"board": "b", "thread": "THREAD", "turn": 1}),
    "GET /boards/{name}": (404,) * 5,
    "PATCH /boards/{name}": (UNKNOWN_TO_OPERATORS, {"refresh": 10}),
    "DELETE /boards/{name}": UNKNOWN_TO_OPERATORS,
    "GET /boards/{name}/tiles/{tile}": (404,) * 5,
    "PATCH /boards/{name}/tiles/{tile}": (UNKNOWN_TO_OPERATORS, {"place": 0}),
    "DELETE /boards/{name}/tiles/{tile}": UNKNOWN_TO_OPERATORS,
    "GET /messages": ANYONE,
    "GET /destinations": OPERATORS,
}
BYTES = {"Content-Type": "application/octet-stream"}


def test_the_table_has_every_route(team):
    paths = team.get("/openapi.json")["paths"]
    assert {f"{method.upper()} {path}" for path in paths for method in paths[path]} == {*ROUTES, *PUBLIC}


def owners_things(owner, path):
    """The values for a route's path, and the key of a result in its thread."""
    thread, page = f"t{uuid4().hex}", {"name": "write_page", "parameters": {"name": "a.html", "kind": "text/html"}}
    key = owner.post(f"/threads/{thread}/runs", json=page).json()["results"][0]["context_key"]
    owner.put(f"/threads/{thread}/shares", json={"users": ["viewer"]}).raise_for_status()
    known = {"thread": thread, "number": 1, "model": "stepwell", "name": "none", "tile": "none"}
    known["digest"] = owner.get(f"/threads/{thread}/artifacts").json()[0]["digest"]
    if "{upload}" in path:
        known["upload"] = owner.post("/uploads?name=a.csv", content=b"x", headers=BYTES).json()["id"]
    if "{routine}" in path:
        known["routine"] = owner.post("/routines", json={"thread": thread, "name": f"r{thread}"}).json()["name"]
    return known, key


@pytest.mark.parametrize("route", ROUTES)
def test_each_role_gets_what_it_may(team, route):
    expected, body = ROUTES[route] if len(ROUTES[route]) == 2 else (ROUTES[route], None)
    (method, path), owner, got = route.split(), team.client("owner"), []
    for user in (*USERS, None):
        if not got or (user and method != "GET" and got[-1] == OK):  # the last request may have changed them
            known, key = owners_things(owner, path)
            thread = known["thread"]
        options = {"params": {"thread": thread, "key": key, "name": "read_gauge", "start": 1, "context": f"PAGE.{key}"}}
        options["headers"] = {"X-Stepwell-Thread": thread} | (BYTES if isinstance(body, bytes) else {})
        if isinstance(body, bytes):
            options["content"] = body
        elif body:
            options["json"] = {name: thread if value == "THREAD" else value for name, value in body.items()}
        if user is None:
            url = team.url + path.format(**known)
            assert httpx.request(method, url, **options, trust_env=False, verify=False).status_code == 401
            break
        status = team.client(user).request(method, path.format(**known), **options).status_code
        got.append(OK if status < 300 or status == 409 else status)
    assert tuple(got) == expected


def test_lists_show_only_what_one_may_see_and_an_approver_sees_what_waits(team, thread):
    def sees(name):
        client = team.client(name)
        listed = [one["id"] for one in client.get("/threads", params={"search": thread}).json()]
        waiting = [one["thread"] for one in client.get("/approvals").json()]
        return thread in listed, thread in waiting, bool(client.get(f"/status?thread={thread}").json()["thread"])

    team.client("owner").post(f"/threads/{thread}/turns", json={"text": "open the valve"})
    assert [sees(name) for name in USERS] == [(seen,) * 3 for seen in (False, True, False, True, True)]
    assert team.client("approver").post(f"/threads/{thread}/turns", json={"text": "hello"}).status_code == 403
    assert team.client("approver").post(f"/threads/{thread}/fork").status_code == 403
    assert team.client("owner").post(f"/threads/{thread}/approve").status_code == 403
    assert team.client("approver").post(f"/threads/{thread}/approve").json()["status"] == "answered"
    assert sees("approver") == (False, False, False)
    team.client("owner").put(f"/threads/{thread}/shares", json={"users": ["*"]})
    assert sees("other") == (True, False, True)
    copy = team.client("other").post(f"/threads/{thread}/fork").json()
    assert copy["owner"] == "other" and team.client("owner").get(f"/threads/{copy['id']}").status_code == 404


def test_anothers_thread_looks_like_none(team, thread):
    before = team.client("other").get(f"/threads/{thread}").json()
    team.client("owner").post("/threads", json={"id": thread})
    assert team.client("other").get(f"/threads/{thread}").json() == before
