"""Where channels are searched for. Unlike other Channel Access clients, nowhere until the user says."""

import re
from pathlib import Path
from typing import Annotated

from pydantic import Field, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from stepwell.timeseries.live.channels import LiveError

Address = tuple[str, int]


class _Variables(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="EPICS_CA_", env_ignore_empty=True, env_file_encoding="utf-8-sig", extra="ignore", defer_build=True
    )

    addr_list: str = ""
    auto_addr_list: bool = False
    server_port: Annotated[int, Field(gt=0, lt=2**16)] = 5064


def search_list(project: Path) -> list[Address]:
    """The addresses that EPICS's usual variables name, in the environment or the project's `.env`."""
    try:
        given = _Variables(_env_file=project / ".env")
    except ValidationError as error:
        fault = error.errors()[0]
        raise LiveError(f"EPICS_CA_{str(fault['loc'][0]).upper()} is not valid: {fault['msg']}.") from None
    entries = given.addr_list.split() + (["255.255.255.255"] if given.auto_addr_list else [])
    if not entries:
        raise LiveError(
            "No network is searched for live channels until you name one. Set EPICS_CA_ADDR_LIST to the addresses "
            "of your IOCs or gateway, or try the simulated IOC: python -m stepwell.timeseries.live"
        )
    return sorted({_address(entry, given.server_port) for entry in entries})


def _address(entry: str, default_port: int) -> Address:
    found = re.fullmatch(r"([\w-]{1,63}(?:\.[\w-]{1,63})*)(?::(\d{1,5}))?", entry, re.ASCII)
    if not found or not 0 < (port := int(found[2] or default_port)) < 2**16:
        raise LiveError(f"EPICS_CA_ADDR_LIST has `{entry}`. Write HOST or HOST:PORT, with spaces between them.")
    return found[1], port


def show_addresses(addresses: list[Address]) -> str:
    return " ".join(f"{host}:{port}" for host, port in addresses)
