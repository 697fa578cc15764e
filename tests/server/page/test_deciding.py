"""Nothing is approved unread, and everyone sees what became of an action."""

import re

from playwright.async_api import expect

from server.test_routes_of_the_page import upload
from server.test_uploads import ROWS
from support.project import step, written


def order(server, thread, watts):
    body = {"name": "set_heater", "parameters": {"watts": watts}}
    server.client("eve").post(f"/threads/{thread}/runs", json=body).raise_for_status()


async def middle_of(button):
    await expect(button).to_be_enabled()
    box = await button.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


async def test_a_card_stays_in_place_and_a_button_that_has_just_moved_or_appeared_takes_no_click(visit, serving):
    with serving() as server:
        server.add_users(ann="approver", bob="approver", eve="operator")
        bob = await visit(server, "bob", "#/approvals")
        await bob.page.set_viewport_size({"width": 1280, "height": 1900})
        cards, sent = bob.page.locator(".approval"), []
        bob.page.on("request", lambda request: request.method == "POST" and sent.append(request.url))
        approve = [cards.nth(at).get_by_role("button", name="Approve") for at in range(4)]
        for thread, watts in (("a", 1), ("b", 2), ("c", 9000)):
            order(server, thread, watts)
        await expect(cards.locator(".changes > div")).to_have_count(3)
        places = [await middle_of(button) for button in approve[:3]]

        await bob.page.mouse.click(*places[0])  # a slow double click
        await expect(cards.nth(0)).to_contain_text(re.compile(r"approved by bob at .*It ran\."))
        await bob.page.mouse.click(*places[0])
        server.client("ann").post("/threads/b/reject", json={"reason": "Too warm"})  # a colleague is quicker
        await expect(cards.nth(1)).to_contain_text(re.compile(r"rejected by ann at .*Too warm.*It did not run\."))
        await bob.page.mouse.click(*places[1])
        assert await middle_of(approve[2]) == places[2]

        await approve[2].evaluate("button => { button.closest('section').style.marginTop = '40px'; button.click(); }")
        await bob.page.evaluate("""() => new MutationObserver((_, observer) => {
            document.querySelector(".approval:last-child .primary").click();
            observer.disconnect();
        }).observe(document.querySelector(".approval").parentElement, {childList: true})""")
        order(server, "d", 9001)
        await expect(approve[3]).to_be_enabled()
        assert len(sent) == 1 and server.project.trace() == ["heated for eve"]

        server.client("eve").post("/threads/c/cancel")
        await expect(cards.nth(2)).to_contain_text("withdrawn")
        await bob.check("outcomes")

        await bob.page.route("**/status*", lambda route: route.abort())  # the page has not heard of it yet
        await bob.sees("The connection to the server is lost")
        server.client("ann").post("/threads/d/approve")
        await cards.nth(3).get_by_role("button", name="Reject").click()
        await expect(cards.nth(3).get_by_role("alert")).to_contain_text(re.compile("ann approved .*, and it ran"))


async def test_an_action_is_decided_in_its_thread_while_another_step_runs(visit, serving):
    with serving() as server:
        server.add_users(ann="approver", bob="approver")
        plan = written("drain_tank", step("open_valve", "left"), step("open_valve", "right"))
        with server.client("ann").stream("POST", "/threads/t/turns", json={"text": "go", "plan": plan, "stream": True}):
            pass
        ann, bob = await visit(server, "ann", "#/threads/t"), await visit(server, "bob", "#/threads/t")
        await bob.page.locator(".approval").first.get_by_role("button", name="Approve").click()
        for tab in (ann, bob):
            await expect(tab.page.locator(".outcome")).to_contain_text(re.compile(r"by bob .*It ran\."))
        await ann.check("meanwhile")
        await ann.button("Reject").click()
        await expect(bob.page.locator(".outcome").last).to_contain_text("rejected by ann")
        await bob.sees("no longer open to you")
        await bob.check("closed-to-an-approver")
        assert server.project.trace().count("opened t") == 1 and "drained t" not in server.project.trace()
        server.release("t")
        await expect(ann.turns.locator(".decision")).to_have_count(2)


async def test_expiry_is_shown_to_all_by_the_servers_clock(visit, serving):
    with serving(STEPWELL_APPROVAL_TIMEOUT="6") as server:
        server.add_users(bob="approver", eve="operator")
        bob, eve = await visit(server, "bob", "#/approvals"), await visit(server, "eve")
        await bob.page.clock.set_system_time("2099-01-01T00:00:00Z")
        await eve.type("open the valve")
        await expect(bob.button("Approve")).to_be_enabled()
        await expect(bob.page.locator(".outcome")).to_contain_text(re.compile(r"expired at .*It did not run\."))
        await expect(eve.turns.locator(".decision")).to_contain_text("expired")
        await expect(eve.turns).not_to_contain_text("rejected")
        await eve.check("expired")
        assert [entry["decision"] for entry in server.client("bob").get("/audit").json()] == ["expired"]


async def test_a_partly_approved_loop_is_not_called_rejected(visit, server, thread):
    loop = step("open_valve", "each") | {"for_each": "[1, 2, 3]"}
    server.post(f"/threads/{thread}/turns", text="go", plan=written(loop))
    tab = await visit(server, path=f"#/threads/{thread}")
    waiting = len(server.get("/approvals"))
    await expect(tab.page.locator(".count")).to_have_text(str(waiting))
    await tab.button("Reject").click()
    await expect(tab.page.locator(".count")).to_have_text(str(waiting - 1))
    await tab.button("Approve all 2").click()
    await tab.dialog.get_by_role("button", name="Approve").click()
    await expect(tab.turns.locator(".step .badge")).to_have_text("partly done")
    await expect(tab.request).to_be_focused()
    await tab.check("partly-done")


async def test_a_routine_about_an_upload_asks_for_one(visit, bundled, thread):
    file = upload(bundled.http, "bench.csv", ROWS.format(10, 12)).json()
    bundled.post(f"/threads/{thread}/turns", text="mean flow", upload=file["id"])
    bundled.post("/routines", thread=thread, name="bench_mean")
    tab = await visit(bundled, path="#/routines")
    card = tab.page.locator(".routine", has_text="bench_mean")
    await card.get_by_label("Data, such as bench.csv").select_option(file["id"])
    await tab.check("routine-with-data")
    await card.get_by_role("button", name="Run").click()
    await expect(tab.turns).to_contain_text("mean flow11")


async def test_a_draft_is_only_for_the_one_who_typed_it(visit, serving):
    with serving() as server:
        server.add_users(ann="operator", bob="operator")
        tab = await visit(server, "ann")
        await tab.request.fill("my private words")
        for name, draft in (("ann", "my private words"), ("bob", "")):
            await tab.page.context.clear_cookies()
            await tab.page.get_by_label("Token").fill(server.tokens[name])
            await tab.page.keyboard.press("Enter")
            await tab.sees(f"{name} · ")
            await expect(tab.request).to_have_value(draft)
        await tab.request.fill("bob's words")
        signing_in = {"Authorization": f"Bearer {server.tokens['ann']}"}  # as from another tab
        await tab.page.context.request.post(f"{server.url}/session", headers=signing_in)
        await tab.sees("ann · ")
        await expect(tab.request).to_have_value("")
