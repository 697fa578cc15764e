"""Start a SIMULATED cooling plant as an EPICS IOC on 127.0.0.1. No equipment is involved."""

import argparse
import asyncio
import shlex
from contextlib import suppress

from stepwell.errors import StepwellError
from stepwell.timeseries.live.simulator import DATA, LOOPBACK, plant, run_plant, serve


async def simulate(port: int) -> None:
    records = plant()

    async def started(port: int) -> None:
        print(
            f"A SIMULATED cooling plant is serving on {LOOPBACK}:{port}. Ctrl-C stops it. In another terminal:\n\n"
            f"  export EPICS_CA_AUTO_ADDR_LIST=NO EPICS_CA_ADDR_LIST={LOOPBACK}:{port}\n"
            f"  export STEPWELL_DATA={shlex.quote(str(DATA))}\n"
            '  stepwell ask "read all live channels"\n'
            '  stepwell ask "set the pump speed to 1200 rpm"\n'
            "  stepwell watch",
            flush=True,
        )
        await run_plant(records)

    await serve(records, port, started)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m stepwell.timeseries.live", description=__doc__)
    parser.add_argument("--port", type=int, default=0, help="the default is any free one")
    port = parser.parse_args().port
    try:
        with suppress(KeyboardInterrupt):
            asyncio.run(simulate(port))
    except StepwellError as error:
        parser.exit(2, f"{error}\n")
    except (OSError, OverflowError) as error:
        parser.exit(2, f"Port {port} cannot be used: {error}\n")


if __name__ == "__main__":
    main()
