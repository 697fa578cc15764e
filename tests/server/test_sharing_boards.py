from concurrent.futures import ThreadPoolExecutor


def test_viewers_share_one_run_as_the_owner_until_the_owner_is_revoked(team, thread):
    name, path = f"ann{thread[:8]}", f"/boards/Kühlung {thread[:8]}"
    team.add_users(**{name: "operator"})
    ann, viewer, other = map(team.client, (name, "viewer", "other"))

    def pin(client, text, own=thread):
        turn = client.post(f"/threads/{own}/turns", json={"text": text}).json()
        return client.post(
            "/boards", json={"board": path.removeprefix("/boards/"), "thread": own, "turn": turn["turn"]}
        )

    def runs():
        return [line for line in team.project.trace() if line == f"read for {name}"]

    tile = f"{path}/tiles/{pin(ann, 'read the gauge').json()['tiles'][0]['id']}"
    assert viewer.get(tile).status_code == viewer.get(path).status_code == 404
    assert "no user 'nobody'" in ann.patch(path, json={"shared_with": ["nobody"]}).text
    ann.patch(path, json={"shared_with": ["Viewer", "other"]}).raise_for_status()
    before = len(runs())
    with ThreadPoolExecutor(8) as pool:
        views = list(pool.map(lambda _: viewer.get(tile).json(), range(8)))
    assert len(runs()) == before + 1 and all(view == views[0] for view in views) and "7 bar" in str(views[0])
    assert "not one range of time" in viewer.get(tile, params={"during": "May; and more"}).text
    refused = pin(other, "read the gauge", f"{thread}-2"), other.delete(tile), other.patch(path, json={"refresh": 10})
    assert [reply.status_code for reply in refused] == [403] * 3
    assert ann.patch(path, json={"refresh": 1}).status_code == 400
    ann.post(f"/threads/{thread}/runs", json={"name": "write_page", "parameters": {"name": "a", "kind": "b"}})
    assert "changes_world = False" in ann.post("/boards", json={"board": "b", "thread": thread, "turn": 2}).text

    team.project.run("users", "revoke", name)
    stopped = viewer.get(tile, params={"during": "today"}).json()
    assert f"{name}, has been revoked" in stopped["problem"] and not stopped["blocks"] and len(runs()) == before + 1
    assert team.client("admin").delete(path).status_code == 204
