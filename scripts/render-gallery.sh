#!/bin/bash
# Renders the gallery's stills from the shipped scenes: all of them, or those that are named.
# The simulations stay in renders/, or in $GALLERY_WORK, so a new light costs only its render.
set -euo pipefail
cd "$(dirname "$0")/.."
work=${GALLERY_WORK:-renders}
plumetrace=${PLUMETRACE_BINARY:-plumetrace}

stills="blast:28 campfire:48 candle:30 chimney:60 explosion:28 figure-eight:40 firework:26
    flamethrower:40 flavors:90 incense:48 jets:36 knot:60 leapfrog:30 ring:30 rocket:48 runner:60
    soot:60 tornado:66 zalesak:6"

for still in $stills; do
    name=${still%:*} frame=${still#*:}
    [[ $# = 0 || " $* " = *" $name "* ]] || continue
    "$plumetrace" run "scenes/$name.toml" --frames "$frame" --out "$work/$name" --quiet \
        --set output.formats=png --set render.samples=16
    cp "$work/$name/$name.$(printf %04d "$frame").png" "renders/gallery/$name.png"
done
