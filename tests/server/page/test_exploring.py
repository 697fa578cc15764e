import re
from datetime import datetime, timedelta

from playwright.async_api import expect

SHAPES = "plot => Object.fromEntries(plot.layout.shapes.map(shape => [shape.name ?? shape.type, shape.path]))"


async def drag(tab, start, end):
    box = await tab.page.locator(".plot").last.bounding_box()
    await tab.page.mouse.move(box["x"] + start[0], box["y"] + start[1])
    await tab.page.mouse.down()
    await tab.page.mouse.move(box["x"] + end[0], box["y"] + end[1], steps=5)
    await tab.page.mouse.up()


async def pick(tab, start, end):
    await tab.page.locator("button.range").last.click()
    await tab.page.get_by_label("From (Europe/Berlin)").fill(start)
    await tab.page.get_by_label("To", exact=True).fill(end)
    await tab.button("Show").click()


async def test_a_plot_is_explored_and_its_stretch_can_be_asked_about(visit, bundled):
    tab = await visit(bundled)
    await tab.ask("plot flow, supply temperature and outdoor temperature in June where flow below 190")
    plot, caption, legend = (tab.page.locator(one) for one in (".plot", "button.range", ".key tbody tr"))
    await expect(plot.locator("[class$=title]:is(.ytitle, .y2title, .y3title)")).to_have_text(["l/min", "°C"])
    assert set(await plot.evaluate(SHAPES)) == {"shade", "line"}
    await plot.hover(position={"x": 440, "y": 90})
    await expect(plot.locator(".hoverlayer")).to_contain_text(re.compile("flow.*supply temperature.*outdoor"))
    await expect(legend.get_by_title("supply_temperature")).to_have_text("supply temperature")
    await expect(tab.page.locator(".chip").first).to_contain_text("flow, supply temperature, outdoor temperature")

    # A zoom that fails changes nothing.
    whole, axis = await caption.inner_text(), await plot.evaluate("plot => plot.layout.xaxis.range")
    await tab.page.route("**/charts?*", lambda route: route.abort(), times=1)
    await drag(tab, (440, 90), (560, 95))
    await tab.sees("The plot stays as it was. The server cannot be reached.")
    await expect(tab.page.locator(".chart")).to_have_attribute("aria-busy", "false")
    assert (await caption.inner_text(), await plot.evaluate("plot => plot.layout.xaxis.range")) == (whole, axis)

    await drag(tab, (440, 40), (560, 130))
    await expect(caption).to_contain_text(re.compile(r"^1[3-6] Jun 2025.* – (1[89]|2[01]) Jun"))
    low, high = await plot.evaluate("plot => plot.layout.yaxis.range")
    assert 100 < low < high < 240
    await tab.request.fill("minimum flow")
    await tab.button("Ask about this stretch").click()
    start, _ = re.findall(r"\d+ June 2025 \d\d:\d\d", await tab.request.input_value())
    assert (await tab.request.input_value()).startswith(f"minimum flow from {start} to ")

    # May was not asked for, and is drawn all the same.
    await tab.button("Reset").click()
    await pick(tab, "2025-05-03T00:00", "2025-05-04T00:00")
    await tab.sees("outside the answer's range")
    await tab.button("Add a channel").click()
    await tab.dialog.get_by_role("textbox").fill("electrical")
    await tab.dialog.get_by_role("button", name="pump_power").click()
    await tab.button("Later").click()
    await expect(caption).to_contain_text("3 May 2025, 12:00 – 4 May 2025, 12:00")
    asked = {"of": "pump_power", "measure": ["min", "mean", "max"], "during": "2025-05-03 12:00 to 2025-05-04 12:00"}
    said = bundled.post(f"/threads/{tab.thread}-2/runs", name="analyze", parameters=asked)["answer"]
    figures = [f"{float(one):.3f}" for one in re.findall(r"([\d.]+) kW", said)[:3]]
    await expect(legend.last.locator("td")).to_have_text(figures)
    await tab.button("Y axis").click()
    await tab.dialog.get_by_label("Lowest (kW)").fill("0")
    await tab.button("Show").click()
    await expect(plot.locator(".y3tick").first).to_have_text("0")
    await tab.check("plot")
    await tab.button("Full screen").click()
    await tab.page.wait_for_function("document.querySelector('dialog .main-svg')?.clientWidth > 1200")
    await pick(tab, "2024-01-01T00:00", "2024-01-02T00:00")
    await tab.sees("No data in this stretch")
    await tab.check("full-screen")
    await tab.page.keyboard.press("Escape")
    await tab.button("Remove pump_power").click()
    await expect(legend).to_have_count(3)

    # The last day of a grouped plot is a whole day.
    await tab.ask("plot the daily energy of pump power from 1 to 30 June")
    await tab.turns.last.locator(".charts").scroll_into_view_if_needed()
    await tab.turns.last.get_by_role("button", name="Ask about this stretch").click()
    await expect(tab.request).to_have_value(" from 1 June 2025 00:00 to 1 July 2025 00:00")
    turn = await tab.ask("mean flow on 3 March 2024 and plot pump power on 4 March 2024")
    await expect(turn.locator(".answer")).to_contain_text("no samples in 4 Mar 2024. Its data covers 1 May 2025")
    assert "2024-03" not in await turn.inner_text()

    times = (datetime(2025, 1, 1) + timedelta(minutes=n) for n in range(9000))
    rows = "".join(f"{time},{int(n % 3 == 0)}\n" for n, time in enumerate(times))
    file = bundled.http.post(
        "/uploads?name=chatter.csv", content=f"time,load\n{rows}", headers={"Content-Type": "application/octet-stream"}
    )
    await tab.page.goto(f"{bundled.url}/#/uploads/{file.json()['id']}")
    await tab.ask("plot load where load above 0.5")
    await tab.sees("of 3,000 episodes, those too near to tell apart are one band")
    assert "H2025-01-07_05:58" in (await plot.evaluate(SHAPES))["shade"]
    await pick(tab, "2025-01-07T04:00", "2025-01-07T05:00")
    await expect(tab.page.locator(".key p")).to_have_text("the condition holds")
    assert (await plot.evaluate(SHAPES))["shade"].count("M") == 20
    bundled.http.delete(f"/uploads/{file.json()['id']}")


async def test_answers_are_pinned_to_a_board_that_refreshes_and_says_what_is_wrong(visit, bundled):
    tab = await visit(bundled)
    for text, title in (("maximum flow in May 2025", "<b>Peak</b>"), ("plot pump power on 17 June", "")):
        await tab.ask(text)
        await tab.button("Pin").click()
        await tab.dialog.get_by_label("Board, or a name").fill("Kühlung 1")
        await tab.dialog.get_by_label("Title").fill(title)
        await tab.page.keyboard.press("Enter")
        await expect(tab.dialog).to_have_count(0)
    await tab.page.clock.install()
    await tab.go("Boards")
    await tab.go("Kühlung 1")
    tiles, value = tab.page.locator(".tile"), tab.page.locator(".tile .value")
    await expect(tiles.locator("h2")).to_have_text(["<b>Peak</b>", "pump power"])
    await expect(tiles.first).to_contain_text("Old data. flow ends 30 Jun 2025, 23:30")
    await pick(tab, "2025-06-17T10:00", "2025-06-17T12:00")
    await expect(value).to_have_text(re.compile(r"^\s*(9\d|10\d)\b"))

    # The next refresh brings an alert, and finds one tile cut off.
    firing = {"name": "low_flow", "state": "firing", "meaning": "flow < 160", "detail": "Firing since 09:00."}
    view = bundled.get("/boards/Kühlung 1")
    await tab.page.route("**/boards/K*1", lambda route: route.fulfill(json=view | {"alerts": [firing]}))
    await tab.page.route(f"**/tiles/{view['board']['tiles'][0]['id']}*", lambda route: route.abort(), times=1)
    await tab.page.clock.fast_forward(61_000)
    await tab.sees("low_flow is firing: flow < 160. Firing since 09:00.")
    await expect(tiles.first).to_contain_text("Not refreshed since")
    await tab.page.clock.fast_forward(11_000)
    await expect(tiles.first).to_contain_text("Old data.")
    await tab.check("board")
    await tab.page.unroute_all()

    await tab.button("Reset").click()
    await tiles.last.get_by_role("button", name="Edit").click()
    await tab.dialog.get_by_label("It takes the board's").uncheck()
    await tab.dialog.get_by_label("Place").fill("1")
    await tab.button("Save").click()
    await tab.button("Settings").click()
    await tab.dialog.get_by_label("Range").fill("the last 8 hours")
    await tab.button("Save").click()
    await tab.page.goto(tab.page.url.replace("/boards/", "/wall/"))
    await expect(tiles.last).to_contain_text("This tile failed. flow has no samples in")
    await expect(tiles.first.locator(".plot .main-svg").first).to_be_visible()
    await expect(tab.page.locator("#sidebar")).to_be_hidden()
    await tab.check("wall")
