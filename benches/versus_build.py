"""What a new user waits for first: the compiler."""

import time

from harness import FIRST_RELEASE, output_of, report, scratch, unpack


def seconds_to_build(commit: str) -> float:
    """From nothing, but for the downloads."""
    folder = scratch()
    unpack(commit, folder)
    project = ("--locked", "--manifest-path", folder / "Cargo.toml")
    output_of("cargo", "fetch", *project)
    start = time.perf_counter()
    output_of("cargo", "build", "--release", *project, "--target-dir", folder / "target")
    return time.perf_counter() - start


def build() -> None:
    ours, release = (seconds_to_build(commit) for commit in ("HEAD", FIRST_RELEASE))
    report("A clean build, against the first release's, s", ours, release, ours / release, "1.25× at most")


BENCHMARKS = {"build": build}
