//! The `plumetrace` command as its users run it, with a module for each topic.

mod animated;
mod atlas;
mod bench;
mod cache;
mod color;
mod compare;
mod compositing;
mod detail;
mod directing;
mod eval;
mod extremes;
mod farm;
mod faults;
mod files;
mod fire;
mod glow;
#[cfg(feature = "gpu")]
mod gpu;
mod imports;
mod library;
mod light;
#[cfg(target_os = "linux")]
mod memory;
mod open_air;
mod openvdb;
#[cfg(unix)]
mod pages;
mod particles;
#[cfg(unix)]
mod platforms;
mod playback;
mod retiming;
mod run;
mod setup;
mod several_volumes;
mod slice;
mod support;
mod volumes;
mod watch;
