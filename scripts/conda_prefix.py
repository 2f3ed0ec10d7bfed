"""Installs packages from conda-forge into a folder, on a machine that has no conda."""

import argparse
import asyncio
from pathlib import Path
from tempfile import TemporaryDirectory

from rattler import Gateway, RepoDataRecord, VirtualPackage, install, solve
from rattler.platform import SubdirLiteral

CHANNELS = ["conda-forge"]
PLATFORMS: list[SubdirLiteral] = ["linux-64", "noarch"]


async def with_dependencies(specs: list[str]) -> list[RepoDataRecord]:
    return await solve(CHANNELS, specs, platforms=PLATFORMS, virtual_packages=VirtualPackage.detect())


async def alone(spec: str) -> RepoDataRecord:
    """The newest build that matches."""
    found = await Gateway().query(CHANNELS, PLATFORMS, [spec], recursive=False)
    records = [record for platform in found for record in platform]
    if not records:
        raise SystemExit(f"conda-forge has no package that matches {spec}")
    return max(records, key=lambda record: (record.version, record.build_number))


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-deps", action="store_true", help="leave out what the packages depend on")
    parser.add_argument("--final-folder", type=Path, help="where the folder will be moved to")
    parser.add_argument("specs", nargs="+", metavar="PACKAGE", help="such as name=1.2")
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()

    if arguments.no_deps:
        records = [await alone(spec) for spec in arguments.specs]
    else:
        records = await with_dependencies(arguments.specs)
    # Files are linked from the cache, which is cheap only within one file system.
    with TemporaryDirectory(dir=arguments.folder.parent) as cache:
        await install(
            records,
            arguments.folder,
            cache_dir=Path(cache),
            alternative_target_prefix=arguments.final_folder,
            show_progress=False,
        )


if __name__ == "__main__":
    asyncio.run(main())
