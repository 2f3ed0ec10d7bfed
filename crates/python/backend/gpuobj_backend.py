"""The build backend: maturin's, with the `gpuobj` command added to the wheel.

maturin puts either a module or a program into a wheel. So this builds the program first, and leaves it in the folder
that pyproject.toml names as the wheel's data, from where pip installs it beside `python`.
"""

import argparse
import json
import os
import shutil
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import maturin

get_requires_for_build_editable = maturin.get_requires_for_build_editable
get_requires_for_build_sdist = maturin.get_requires_for_build_sdist
get_requires_for_build_wheel = maturin.get_requires_for_build_wheel

# Otherwise maturin warns that pip won't use it.
os.environ["MATURIN_NO_MISSING_BUILD_BACKEND_WARNING"] = "1"

Settings = Mapping[str, object] | None


def cargo_options(settings: Settings) -> list[str]:
    """Those of the caller's options for maturin that the command's build must share."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--profile", default=maturin.get_config()["profile"])
    parser.add_argument("--target")
    parser.add_argument("--target-dir", dest="target-dir")
    given, others = parser.parse_known_args(maturin.get_maturin_pep517_args(settings))
    switches = [switch for switch in others if switch in ("--locked", "--offline", "--frozen")]
    return [f"--{name}={value}" for name, value in vars(given).items() if value] + switches


def build_command(settings: Settings) -> Path:
    if not shutil.which("cargo") and not os.environ.get("MATURIN_NO_INSTALL_RUST"):
        # maturin asks for this package where there is no Rust, and would call it only after this build.
        from puccinialin import setup_rust  # type: ignore[import-not-found]

        os.environ.update(setup_rust())
    # With the module's package and feature, the two builds compile what they share only once.
    packages = ["--package=gpuobj", "--package=gpuobj-python", "--features=gpuobj-python/module"]
    command = ["cargo", "build", "--bin=gpuobj", "--message-format=json-render-diagnostics", *packages]
    built = subprocess.run([*command, *cargo_options(settings)], stdout=subprocess.PIPE, check=True)
    programs = (json.loads(message).get("executable") for message in built.stdout.splitlines())
    return Path(next(program for program in programs if program))


@contextmanager
def wheel_data(*programs: Path) -> Iterator[None]:
    """The folder is gone afterwards, so that maturin alone fails and makes no wheel with an old command."""
    folder = Path(maturin.get_config()["data"])
    (folder / "scripts").mkdir(parents=True, exist_ok=True)
    try:
        for program in programs:
            shutil.copy(program, folder / "scripts")
        yield
    finally:
        shutil.rmtree(folder)


def build_wheel(wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None) -> str:
    with wheel_data(build_command(config_settings)):
        return maturin.build_wheel(wheel_directory, config_settings, metadata_directory)


def build_editable(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    with wheel_data(build_command(config_settings)):
        return maturin.build_editable(wheel_directory, config_settings, metadata_directory)


def build_sdist(sdist_directory: str, config_settings: Settings = None) -> str:
    with wheel_data():
        return maturin.build_sdist(sdist_directory, config_settings)


def prepare_metadata_for_build_wheel(metadata_directory: str, config_settings: Settings = None) -> str:
    with wheel_data():
        return maturin.prepare_metadata_for_build_wheel(metadata_directory, config_settings)


prepare_metadata_for_build_editable = prepare_metadata_for_build_wheel
