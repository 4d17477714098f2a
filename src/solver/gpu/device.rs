//! The graphics device: opening it, its memory, and its failures.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use pollster::block_on;
use wgpu::{Buffer, BufferUsages};

use super::pipelines::Pipelines;
use crate::solver::SolverError;

/// The most that any kernel binds: that is `force_field.wgsl`.
pub(super) const STORAGE_BINDINGS: u32 = 13;

pub(super) struct Device {
    pub handle: wgpu::Device,
    pub queue: wgpu::Queue,
    pub name: String,
    pub is_software: bool,
    pub pipelines: Pipelines,
    /// The first thing that went wrong. Nothing on the device can be trusted after it.
    failure: Arc<OnceLock<String>>,
}

impl Device {
    /// One for the whole process, so that a second simulation compiles nothing.
    pub(super) fn shared() -> Result<Arc<Self>, SolverError> {
        static SHARED: Mutex<Option<Arc<Device>>> = Mutex::new(None);
        let mut shared = SHARED.lock().unwrap_or_else(PoisonError::into_inner);
        match shared.as_ref().filter(|device| device.failure.get().is_none()) {
            Some(device) => Ok(Arc::clone(device)),
            None => Ok(Arc::clone(shared.insert(Arc::new(Self::open(|_, _| ())?)))),
        }
    }

    /// `restrict` may give up some of the features and limits that the adapter offers.
    pub(super) fn open(
        restrict: impl FnOnce(&mut wgpu::Features, &mut wgpu::Limits),
    ) -> Result<Self, SolverError> {
        let adapter = choose_adapter()?;
        let info = adapter.get_info();
        let mut features = adapter.features() & wgpu::Features::TIMESTAMP_QUERY;
        let mut limits = adapter.limits();
        restrict(&mut features, &mut limits);
        let bindings = limits.max_storage_buffers_per_shader_stage;
        if bindings < STORAGE_BINDINGS {
            return Err(SolverError::Gpu(format!(
                "{} lets a shader use {bindings} buffers, and the solver needs {STORAGE_BINDINGS}; \
                 update its driver, or use `--backend cpu`",
                info.name
            )));
        }
        let request = adapter.request_device(&wgpu::DeviceDescriptor {
            required_features: features,
            required_limits: limits,
            memory_hints: wgpu::MemoryHints::MemoryUsage,
            ..Default::default()
        });
        let (handle, queue) = block_on(request).map_err(|cause| {
            SolverError::Gpu(format!(
                "{} could not be opened ({cause}); update its driver, or use `--backend cpu`",
                info.name
            ))
        })?;

        let failure = Arc::new(OnceLock::new());
        let (name, slot) = (info.name.clone(), Arc::clone(&failure));
        handle.set_device_lost_callback(move |_, cause| _ = slot.set(lost(&name, &cause)));
        let (name, slot) = (info.name.clone(), Arc::clone(&failure));
        handle.on_uncaptured_error(Arc::new(move |error| {
            _ = slot.set(match error {
                wgpu::Error::OutOfMemory { .. } => format!(
                    "{name} has too little free memory for this domain; lower `domain.resolution`, \
                     close other programs that use it, or use `--backend cpu`"
                ),
                other => format!("{name} refused the solver's work; use `--backend cpu`.\n{other}"),
            });
        }));
        let is_software = info.device_type == wgpu::DeviceType::Cpu;
        Ok(Self {
            handle,
            queue,
            name: info.name,
            is_software,
            pipelines: Pipelines::default(),
            failure,
        })
    }

    /// The bytes that a kernel can see of one buffer.
    pub(super) fn largest_buffer(&self) -> u64 {
        let limits = self.handle.limits();
        limits.max_storage_buffer_binding_size.min(limits.max_buffer_size)
    }

    /// Zeros. A failure shows at the next [`Self::check`].
    pub(super) fn buffer(&self, bytes: usize, usage: BufferUsages) -> Buffer {
        self.handle.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: bytes as u64,
            usage: usage | BufferUsages::COPY_DST,
            mapped_at_creation: false,
        })
    }

    pub(super) fn storage(&self, bytes: usize) -> Buffer {
        self.buffer(bytes, BufferUsages::STORAGE | BufferUsages::COPY_SRC)
    }

    pub(super) fn upload(&self, contents: &[u8], usage: BufferUsages) -> Buffer {
        let buffer = self.buffer(contents.len(), usage);
        self.queue.write_buffer(&buffer, 0, contents);
        buffer
    }

    /// Waits for everything that has been submitted.
    pub(super) fn wait(&self) -> Result<(), SolverError> {
        // `wgpu::Device::poll` panics on a lost device; the layer below it returns the error.
        let core = self.handle.as_core().expect("only native back ends are built");
        if let Err(cause) = core.poll(wgpu::wgt::PollType::wait_indefinitely()) {
            _ = self.failure.set(lost(&self.name, &cause.to_string()));
        }
        self.check()
    }

    /// Waits until the host can see a buffer, and shows it to `read`.
    pub(super) fn read<T>(
        &self,
        buffer: &Buffer,
        read: impl FnOnce(&[u8]) -> T,
    ) -> Result<T, SolverError> {
        // A mapping that failed shows when its range is asked for.
        buffer.map_async(wgpu::MapMode::Read, .., |_| ());
        self.wait()?;
        let view = buffer.get_mapped_range(..);
        let outcome =
            read(&view.map_err(|cause| SolverError::Gpu(lost(&self.name, &cause.to_string())))?);
        buffer.unmap();
        Ok(outcome)
    }

    pub(super) fn check(&self) -> Result<(), SolverError> {
        self.failure.get().map_or(Ok(()), |message| Err(SolverError::Gpu(message.clone())))
    }
}

fn lost(name: &str, cause: &str) -> String {
    let cause = if cause.is_empty() { "no reason was given" } else { cause };
    format!(
        "{name} was lost ({cause}). The frames made so far are kept: run the same command to go \
         on. If it happens again, lower `domain.resolution`, since a system resets a GPU that is \
         busy for seconds on end, or use `--backend cpu`"
    )
}

/// The fastest kind of adapter, or the one that `WGPU_ADAPTER_NAME` names.
fn choose_adapter() -> Result<wgpu::Adapter, SolverError> {
    let instance =
        wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let adapters = block_on(instance.enumerate_adapters(wgpu::Backends::all()));
    let names: Vec<_> = adapters.iter().map(|adapter| adapter.get_info().name).collect();
    let wanted = std::env::var("WGPU_ADAPTER_NAME").unwrap_or_default();
    let named = adapters
        .into_iter()
        .filter(|adapter| adapter.get_info().name.to_lowercase().contains(&wanted.to_lowercase()));
    let best = named.min_by_key(|adapter| match adapter.get_info().device_type {
        wgpu::DeviceType::DiscreteGpu => 0,
        wgpu::DeviceType::IntegratedGpu => 1,
        wgpu::DeviceType::VirtualGpu | wgpu::DeviceType::Other => 2,
        wgpu::DeviceType::Cpu => 3,
    });
    best.ok_or_else(|| {
        SolverError::Gpu(if names.is_empty() {
            "no GPU was found; install a Vulkan, Metal or DirectX 12 driver (on Linux also the \
             Vulkan loader, `libvulkan1`), or use `--backend cpu`"
                .into()
        } else {
            format!(
                "no GPU's name contains `{wanted}`; unset WGPU_ADAPTER_NAME, or set it to part of \
                 one of these: {}",
                names.join("; ")
            )
        })
    })
}
