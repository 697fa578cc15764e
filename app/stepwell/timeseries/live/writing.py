"""A write in two steps: fix and check what will be written; then, once it is approved, check again and write."""

import asyncio
import struct
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from stepwell.errors import StepwellError
from stepwell.settings import Settings
from stepwell.timeseries.live.channels import LiveChannel, LiveError, live_channels, required_channels
from stepwell.timeseries.live.connection import Connection, Refused, connect, protocol
from stepwell.timeseries.live.network import search_list, show_addresses
from stepwell.timeseries.live.orders import read_order, same_unit
from stepwell.timeseries.live.readings import Reading, reading_of, unit_of

WRITE_TIME = 10.0
_WHOLE_NUMBERS = {"LONG": range(-(2**31), 2**31), "INT": range(-(2**15), 2**15), "CHAR": range(2**7)}
_LARGEST_FLOAT = 3.4e38


class Write(BaseModel):
    """All that an approval shows. `was` is the reading when the write was asked for."""

    model_config = ConfigDict(defer_build=True)

    channel: str
    pv: str
    value: float
    unit: str
    min: float
    max: float
    was: str
    network: str

    @property
    def quantity(self) -> str:
        return _exact(self.value, self.unit)


async def prepare_write(request: str, settings: Settings) -> Write:
    """The write that a request orders, checked against the limits and the IOC. Writes nothing."""
    try:
        channel, value, written_unit = read_order(request, required_channels(settings.data))
        low, high = _check_limits(channel, value, written_unit)
        protocol()
        addresses = search_list(settings.project)
        async with connect(channel.pv, addresses, only_one=True) as connection:
            unit = channel.unit or unit_of(connection)
            _check_unit(channel, written_unit, unit)
            _check_record(connection, value, unit)
            was = reading_of(channel, connection, await connection.read(), settings.tz).headline
    except StepwellError as error:
        raise LiveError(f"Nothing was written. {error}") from None
    network = show_addresses(addresses)
    return Write(
        channel=channel.name, pv=channel.pv, value=value, unit=unit, min=low, max=high, was=was, network=network
    )


async def perform_write(write: Write, settings: Settings) -> Reading:
    """Write once, and give what is read back. For a step that needs approval: this function asks for none."""
    sent = False
    try:
        addresses = search_list(settings.project)
        if (network := show_addresses(addresses)) != write.network:
            raise LiveError(f"It was approved for the network {write.network}, but here that is {network}.")
        async with connect(write.pv, addresses, only_one=True) as connection:
            _check_record(connection, write.value, write.unit)
            channel = _unchanged(write, settings.data)
            sent = True
            return await _write_and_read_back(write, channel, connection, settings)
    except StepwellError as error:
        if sent:
            raise
        raise LiveError(f"Nothing was written. {error}") from None


async def _write_and_read_back(
    write: Write, channel: LiveChannel, connection: Connection, settings: Settings
) -> Reading:
    action = f"The write of {write.quantity} to {write.pv}"
    lost = (OSError, protocol().CaprotoError)
    refusal = None
    try:
        async with asyncio.timeout(WRITE_TIME):
            await connection.write(write.value)
    except Refused as error:
        refusal = error
    except lost as error:
        cause = (
            f"was not confirmed within {WRITE_TIME:g} s"
            if isinstance(error, TimeoutError)
            else f"was cut off ({error})"
        )
        raise LiveError(
            f"{action} {cause}, so its outcome is unknown. It is not retried: read `{write.channel}` first."
        ) from None
    try:
        response = await connection.read()
    except (Refused, *lost):
        raise LiveError(
            f"{action} could not be read back, so its outcome is unknown. {refusal or ''}".strip()
        ) from None
    reading = reading_of(channel, connection, response, settings.tz)
    found = _exact(reading.value, reading.unit) if isinstance(reading.value, float) else reading.quantity
    if refusal:
        raise LiveError(f"{action} failed. {refusal} The channel now reads {found}, {reading.alarm}.")
    if float(response.data[0]) != _as_stored(write.value, connection.kind) or reading.severity == "INVALID":
        raise LiveError(f"{action} was sent, but the channel reads back {found}, {reading.alarm}.")
    return reading


def _unchanged(write: Write, data: Path) -> LiveChannel:
    """The channel, if channels.toml still says what the approval showed."""
    channel = next((channel for channel in live_channels(data) if channel.name == write.channel), None)
    shown = write.pv, write.min, write.max, write.unit
    if channel is None or (channel.pv, channel.min, channel.max, channel.unit or write.unit) != shown:
        raise LiveError(f"The PV, limits or unit of `{write.channel}` in channels.toml have changed. Ask again.")
    _check_limits(channel, write.value)
    return channel


def _check_limits(channel: LiveChannel, value: float, written_unit: str = "") -> tuple[float, float]:
    low, high = channel.limits()
    if channel.unit:  # a number in another unit says nothing about the limits
        _check_unit(channel, written_unit, channel.unit)
    if not low <= value <= high:
        span = f"{_exact(low)} to {_exact(high, channel.unit)}"
        raise LiveError(f"{_exact(value, channel.unit)} is outside the limits of `{channel.name}`: {span}.")
    return low, high


def _check_unit(channel: LiveChannel, written: str, unit: str) -> None:
    if written and not same_unit(written, unit):
        takes = f"is set in {unit}" if unit else "has no unit"
        raise LiveError(f"`{channel.name}` {takes}, but “{written}” follows the number. Units are not converted.")


def _check_record(connection: Connection, value: float, unit: str) -> None:
    """Refuse what the IOC would reject, or silently turn into another value."""
    pv, kind = connection.pv, connection.kind
    if kind in ("ENUM", "STRING") or connection.length != 1:
        raise LiveError(f"{pv} holds a state, a text or an array, and only single numbers can be written.")
    if not connection.writable:
        raise LiveError(f"The IOC does not let this user write to {pv}.")
    if (served := unit_of(connection)) and not same_unit(served, unit):
        raise LiveError(
            f"The IOC has {pv} in {served}, not in {unit or 'plain numbers'}. Correct `unit` in channels.toml."
        )
    if kind in _WHOLE_NUMBERS and not (value.is_integer() and int(value) in _WHOLE_NUMBERS[kind]):
        whole = _WHOLE_NUMBERS[kind]
        raise LiveError(f"{pv} holds whole numbers from {whole[0]} to {whole[-1]}, and {_exact(value)} is none.")
    if kind == "FLOAT" and abs(value) > _LARGEST_FLOAT:
        raise LiveError(f"{_exact(value)} is too large for {pv}.")
    low, high = connection.control.lower_ctrl_limit, connection.control.upper_ctrl_limit
    if kind != "CHAR" and low < high and not low <= _as_stored(value, kind) <= high:
        raise LiveError(f"{_exact(value, unit)} is outside the IOC's own limits for {pv}: {low:g} to {high:g}.")


def _as_stored(value: float, kind: str) -> float:
    return float(struct.unpack("f", struct.pack("f", value))[0]) if kind == "FLOAT" else value


def _exact(value: float, unit: str = "") -> str:
    """Every digit: a rounded number could hide the very difference that matters."""
    return f"{repr(value).removesuffix('.0')} {unit}".rstrip()
