"""Installs packages from conda-forge into a directory, on a machine that has no conda.

conda_create.py DIRECTORY PACKAGE...
"""

import asyncio
import sys

import rattler


async def create(directory: str, packages: list[str]) -> None:
    records = await rattler.solve(["conda-forge"], packages, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, directory, show_progress=False)


if __name__ == "__main__":
    asyncio.run(create(sys.argv[1], sys.argv[2:]))
