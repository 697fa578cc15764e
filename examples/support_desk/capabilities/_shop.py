"""Made-up records that stand in for a shop's systems. The `_` keeps this module out of discovery."""

from pathlib import Path

PINS = {"A-100": "4821", "A-200": "7350"}
ORDERS = {
    "7001": {"account": "A-100", "item": "front light", "euros": 39.0},
    "7002": {"account": "A-100", "item": "pannier", "euros": 84.5},
    "7003": {"account": "A-200", "item": "track pump", "euros": 52.0},
}
FIXES = {
    "light": "Charge it for three hours, then hold its button for ten seconds.",
    "brake": "Loosen the caliper, squeeze the lever, and tighten the caliper again.",
}
PAYMENTS = Path(__file__).parents[1] / ".stepwell" / "payments.log"


def pay_back(order: str, euros: float, key: str) -> None:
    """Like a real payment service, this pays once for each key, however often it is called."""
    PAYMENTS.parent.mkdir(exist_ok=True)
    with PAYMENTS.open("a+", encoding="utf-8") as log:
        log.seek(0)
        if key not in log.read():
            log.write(f"{key} {order} {euros:.2f}\n")
