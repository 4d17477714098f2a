//! Compiles each kernel once, in the background from the moment that it is first queued.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use super::kernels::Kernel;

/// Where a kernel's buffers are bound; see `shaders/shared/grid.wgsl`.
pub(super) const FIRST_READ: u32 = 10;
pub(super) const FIRST_WRITE: u32 = 20;

/// A kernel's name, and the text put before it.
type Key = (&'static str, String);
type Compile = Box<dyn FnOnce() -> wgpu::ComputePipeline + Send>;

#[derive(Default)]
pub(super) struct Pipelines(Mutex<HashMap<Key, Arc<Pipeline>>>);

pub(super) struct Pipeline {
    pub layout: wgpu::BindGroupLayout,
    /// Nobody waits for it before a submission, whose kernels are thus compiled side by side.
    pub compiled: LazyLock<wgpu::ComputePipeline, Compile>,
}

impl Pipelines {
    /// A kernel always reads and writes the same numbers of buffers.
    pub(super) fn get(
        &self,
        device: &wgpu::Device,
        kernel: &Kernel,
        definitions: &str,
        reads: usize,
        writes: usize,
    ) -> Arc<Pipeline> {
        let start = || {
            let (name, source, layout) =
                (kernel.name, kernel.source(definitions), layout(device, reads, writes));
            let (device, bound) = (device.clone(), layout.clone());
            let compile: Compile = Box::new(move || compile(&device, name, source, &bound));
            let pipeline = Arc::new(Pipeline { layout, compiled: LazyLock::new(compile) });
            let early = Arc::clone(&pipeline);
            rayon::spawn(move || _ = LazyLock::force(&early.compiled));
            pipeline
        };
        let mut pipelines = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        Arc::clone(pipelines.entry((kernel.name, definitions.into())).or_insert_with(start))
    }
}

fn layout(device: &wgpu::Device, reads: usize, writes: usize) -> wgpu::BindGroupLayout {
    let entry = |binding, ty| wgpu::BindGroupLayoutEntry {
        binding,
        visibility: wgpu::ShaderStages::COMPUTE,
        ty: wgpu::BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None },
        count: None,
    };
    let storage =
        |binding, read_only| entry(binding, wgpu::BufferBindingType::Storage { read_only });
    let entries: Vec<_> = (0..2)
        .map(|binding| entry(binding, wgpu::BufferBindingType::Uniform))
        .chain((FIRST_READ..).take(reads).map(|binding| storage(binding, true)))
        .chain((FIRST_WRITE..).take(writes).map(|binding| storage(binding, false)))
        .collect();
    device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
        label: None,
        entries: &entries,
    })
}

fn compile(
    device: &wgpu::Device,
    name: &str,
    source: String,
    layout: &wgpu::BindGroupLayout,
) -> wgpu::ComputePipeline {
    let (label, source) = (Some(name), wgpu::ShaderSource::Wgsl(source.into()));
    device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label,
        layout: Some(&device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label,
            bind_group_layouts: &[Some(layout)],
            immediate_size: 0,
        })),
        module: &device.create_shader_module(wgpu::ShaderModuleDescriptor { label, source }),
        entry_point: None,
        compilation_options: wgpu::PipelineCompilationOptions::default(),
        cache: None,
    })
}
