def test_an_alert_is_tried_saved_silenced_and_removed(bundled):
    rule, path = {"name": "low flow ø", "where": "flow < 160", "pending": "1h"}, "/alerts/low flow ø"
    trial = bundled.http.post("/alert-trials", json=rule).json()
    assert trial["count"] == 1 and trial["charts"] and bundled.get("/alerts") == []
    assert bundled.http.post("/alerts", json=rule).status_code == 201
    assert "exists already" in bundled.http.post("/alerts", json=rule).json()["error"]["message"]
    assert bundled.http.post(f"{path}/silence", json={"until": "2h"}).json()["silenced"]["until"]
    assert [one["kind"] for one in bundled.get(f"{path}/history")] == ["silenced"]
    assert bundled.http.delete(path).status_code == 204 and bundled.get("/upkeep")["servers"] == 1
