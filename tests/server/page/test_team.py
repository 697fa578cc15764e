from playwright.async_api import expect


async def test_one_asks_another_decides_and_all_see_it_at_once(visit, serving):
    with serving() as server:
        server.add_users(ann="approver", bob="approver", viv="viewer")
        order = {"name": "set_heater", "parameters": {"watts": 2**60 + 1, "label": "a\u202eb"}}
        bob = await visit(server, "bob", "#/approvals")
        await bob.sees("Nothing is waiting")
        digest = server.client("ann").post("/threads/t/runs", json=order).json()["approvals"][0]["digest"]
        ann = await visit(server, "ann", "#/threads/t")
        await ann.sees("takes a second person")
        await expect(ann.page.get_by_role("button", name="Approve")).to_have_count(0)
        await ann.check("waiting")
        await ann.button("Share").click()
        await ann.dialog.get_by_label("viv").check()
        await ann.check("share")
        await ann.dialog.get_by_role("button", name="Share").click()
        viv = await visit(server, "viv", "#/threads/t")
        await viv.sees("You can read it.")
        card = bob.page.locator(".approval")
        for text in ("Asked by ann", "40 W", str(2**60 + 1), "a\\u202eb"):
            await expect(card).to_contain_text(text)
        await card.get_by_label("Reason").fill("Checked on site")
        await bob.check("approvals")
        async with bob.page.expect_request("**/approve") as sending:
            await bob.button("Approve").click()
        assert (await sending.value).post_data_json["expect"] == [digest]
        await expect(card.locator(".outcome")).to_contain_text("“Checked on site”. It ran.")
        await bob.sees("Nothing is waiting")
        for tab in (ann, viv):
            await expect(tab.turns.locator(".decision")).to_contain_text("by bob")
        assert server.project.trace() == ["heated for ann"]
        await bob.go("Audit trail")
        entry = bob.page.locator(".trail li")
        for text in ("bob approved set heater. It ran.", "Checked on site", "Asked by ann", "a\\u202eb"):
            await expect(entry).to_contain_text(text)
        await expect(entry.get_by_text(str(2**60 + 1), exact=True)).to_be_visible()
        await expect(entry.get_by_role("link")).to_have_attribute("href", "#/threads/t")
        await bob.check("audit")


async def test_signing_in_and_out_and_being_revoked(visit, serving):
    with serving() as server:
        server.add_users(ann="operator", bob="operator")
        stranger = await visit(server)
        await stranger.page.get_by_label("Token").fill("wrong")
        await stranger.button("Sign in").click()
        await stranger.sees("That token is not valid")
        await stranger.check("sign-in")
        ann, bob = await visit(server, "ann"), await visit(server, "bob")
        await ann.ask("read the gauge")
        assert await ann.page.evaluate("document.cookie + JSON.stringify(localStorage)") == "{}"
        await bob.page.goto(ann.page.url)
        await bob.sees("is not shared with you")
        await bob.page.set_viewport_size({"width": 375, "height": 760})
        await bob.button("Menu").click()
        await bob.check("menu")
        await bob.button("Sign out").click()
        await bob.sees("Sign in to Stepwell")
        server.project.run("users", "revoke", "ann")
        await ann.sees("your access was revoked")
        await expect(ann.turns).to_have_count(0)
