#!/bin/bash
# Builds plumetrace for 64-bit ARM Linux and for Windows, runs the builds under QEMU and Wine against
# this machine's own, and type-checks it for macOS.
#
#     scripts/check-platforms.sh [--build] [arm] [windows] [macos]
#
# --build only builds, which does not use this machine's own build folder.
# It needs x86-64 Debian 12, micromamba, and the cross linkers and emulators that .ci/run installs.
# conda-forge has a prebuilt standard library for macOS; those of the other two are built from source.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$PWD/target/platforms
rust=1.96.0

# RUSTC_BOOTSTRAP lets a stable compiler build the standard library.
cross_cargo() {
    PATH=$work/rust-$rust/bin:$PATH RUSTC_BOOTSTRAP=1 CARGO_TARGET_DIR=$work \
        cargo "$1" --locked --profile emulated "${@:2}"
}

# Runs the tests that a command selects. A filter that selects none is a failure.
run_some_tests() {
    "$@" | tee "$work/tests.log"
    grep -q '^test result: ok\. [1-9]' "$work/tests.log" || {
        echo "no test was selected by: $*" >&2
        return 1
    }
}

# Holds the build that the command $1 runs against this machine's own.
compare_with_native() {
    printf '#!/bin/sh\nexec %s "$@"\n' "$1" >"$work/other-build"
    chmod +x "$work/other-build"
    PLUMETRACE_OTHER_BUILD=$work/other-build run_some_tests \
        cargo test --release --test cli -- --ignored --nocapture platforms::
}

check_arm() {
    local target=aarch64-unknown-linux-gnu qemu="qemu-aarch64 -L /usr/aarch64-linux-gnu"
    export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
    export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER=$qemu
    # QEMU runs the twins ten times as fast at this level, which repays the longer build.
    local options=(-Zbuild-std --target $target --config profile.emulated.package.plumetrace.opt-level=2)
    cross_cargo build "${options[@]}"
    cross_cargo test "${options[@]}" --lib --no-run
    $runs || return 0
    run_some_tests cross_cargo test "${options[@]}" --lib twin
    compare_with_native "$qemu '$work/$target/emulated/plumetrace'"
}

check_windows() {
    local target=x86_64-pc-windows-gnu wine=/usr/lib/wine/wine64
    # The 1 MiB of stack that Microsoft's linker gives, where MinGW's gives 2.
    export CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUSTFLAGS="-C link-arg=-Wl,--stack,1048576"
    cross_cargo build -Zbuild-std --target $target
    $runs || return 0

    export WINEPREFIX=$work/wine WINEDEBUG=-all LC_ALL=C.UTF-8
    # Without these, Wine offers to download .NET and a browser, and adds itself to the desktop's menus.
    export WINEDLLOVERRIDES=mscoree,mshtml,winemenubuilder.exe=
    trap '/usr/lib/wine/wineserver64 --kill || true' EXIT
    $wine wineboot --init
    # Rust takes random bytes from a function that Wine 8 lacks. RtlGenRandom has the same arguments.
    printf 'EXPORTS\nProcessPrng = advapi32.SystemFunction036\n' >"$work/random.def"
    x86_64-w64-mingw32-gcc -shared "$work/random.def" \
        -o "$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll"
    compare_with_native "$wine '$work/$target/emulated/plumetrace.exe'"
}

check_macos() {
    # BLAKE3's C needs Apple's compiler, so its Rust stands in.
    cross_cargo check --target aarch64-apple-darwin --features blake3/pure
}

runs=true
if [ "${1:-}" = --build ]; then
    runs=false
    shift
fi
[ $# -gt 0 ] || set -- arm windows macos
for platform; do
    declare -F "check_$platform" >/dev/null || {
        echo "there is no platform '$platform'; there are arm, windows and macos" >&2
        exit 2
    }
done
[ -d "$work/rust-$rust" ] || micromamba create -q -y -p "$work/rust-$rust" -c conda-forge \
    "rust=$rust" "rust-src=$rust" "rust-std-aarch64-apple-darwin=$rust"
for platform; do
    "check_$platform"
done
