#!/bin/bash
# Installs plumetrace as a stranger would, from the packaged crate and from a git URL, and holds
# each result against the checkout's own build: the same bits, in about the same time.
#
# The git URL gives the last commit, so commit first. The installs use the checkout's build folder,
# which spares building most dependencies again.
set -euo pipefail
cd "$(dirname "$0")/.."
checkout=$PWD
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$checkout/target}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cargo build --release --locked
cargo package --locked --no-verify --allow-dirty --target-dir "$work/package"
mkdir -p "$work/checkout/bin" "$work/source"
cp "$CARGO_TARGET_DIR/release/plumetrace" "$work/checkout/bin/"
tar -xzf "$work"/package/package/plumetrace-*.crate -C "$work/source" --strip-components=1

cd "$work"
cargo install --locked --root archive --path source
cargo install --locked --root git --git "file://$checkout" plumetrace
rm -r source

# The least processor time of three runs, in milliseconds, which other work disturbs little.
milliseconds() {
    local TIMEFORMAT=%3U
    for _ in 1 2 3; do
        { time bin/plumetrace run plume.toml --frames 6 --out out --force --quiet 2>log; } 2>&1
    done | tr -d . | sed 's/^0*//' | sort -n | head -n 1
}

for build in checkout archive git; do
    cd "$work/$build"
    bin/plumetrace new plume
    took=$(milliseconds)
    : "${baseline:=$took}"
    echo "$build: $took ms"
    diff -r ../checkout/out out
    # Timing noise stays under this; a build without its optimisations or its SIMD is far over.
    [ "$took" -le $((baseline * 3 / 2)) ] || { echo "the $build build is slower" >&2; exit 1; }
done
