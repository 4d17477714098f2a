#!/bin/bash
# Installs plumetrace as a stranger would, from the packaged crate and from a git URL, and holds
# each result against the checkout's own build: it must make the same bits.
#
# The git URL gives the last commit, so commit first. The installs use the checkout's build folder,
# which spares building most dependencies again.
set -euo pipefail
cd "$(dirname "$0")/.."
checkout=$PWD
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$checkout/target}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# This gives the program that the tests ran, without a build of its own.
cargo test --release --locked --no-run --test cli
cargo package --locked --no-verify --allow-dirty --target-dir "$work/package"
mkdir -p "$work/checkout/bin" "$work/source"
cp "$CARGO_TARGET_DIR/release/plumetrace" "$work/checkout/bin/"
tar -xzf "$work"/package/package/plumetrace-*.crate -C "$work/source" --strip-components=1

cd "$work"
# With the same profile, Cargo would take this copy for the checkout, and write over that one's build.
cargo install --locked --root archive --path source --config profile.release.package.plumetrace.strip=true
cargo install --locked --root git --git "file://$checkout" plumetrace
rm -r source

# The times are for the reader: other work on the machine moves them too much for a check.
for build in checkout archive git; do
    cd "$work/$build"
    bin/plumetrace new explosion
    TIMEFORMAT="$build: %1U s of processor time"
    time bin/plumetrace run explosion.toml --frames 2 --out out --no-cache --quiet
    diff -r ../checkout/out out
done
