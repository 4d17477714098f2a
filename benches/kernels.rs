//! Times the solver's stages one at a time, in cells per second.

use std::sync::LazyLock;

use divan::Bencher;
use divan::counter::ItemsCount;
use plumetrace::Workload;

static PLUME: LazyLock<Workload> = LazyLock::new(Workload::plume);

fn main() {
    divan::main();
}

#[divan::bench(args = Workload::names(), sample_count = 20, sample_size = 1)]
fn solver(bencher: Bencher, name: &str) {
    bencher
        .counter(ItemsCount::new(PLUME.cells()))
        .with_inputs(|| PLUME.kernel(name).expect("the name is one of the workload's"))
        .bench_local_refs(|kernel| kernel.run());
}
