//! Limits, missing features and failures.

use super::super::device::STORAGE_BINDINGS;
use super::*;
use crate::solver::sources::ForceField;

/// With no optional feature, and WebGPU's smallest limits but for the number of buffers.
fn modest_device() -> Arc<Device> {
    let restrict = |features: &mut wgpu::Features, limits: &mut wgpu::Limits| {
        *features = wgpu::Features::empty();
        *limits = wgpu::Limits {
            max_storage_buffers_per_shader_stage: STORAGE_BINDINGS,
            ..wgpu::Limits::default()
        };
    };
    Arc::new(Device::open(restrict).unwrap())
}

fn message<T>(outcome: Result<T, SolverError>) -> String {
    outcome.err().expect("it fails").to_string()
}

#[test]
fn a_modest_device_holds_the_benchmark_and_times_its_stages() {
    if !has_adapter() {
        return;
    }
    let device = modest_device();
    assert_eq!(device.largest_buffer(), 128 << 20);
    let cells = [128, 192, 128];
    let mut gpu = Gpu::on(device, domain(cells, HALF_OPEN), random_fields(cells, 7)).unwrap();
    assert!(gpu.top_speeds().unwrap().abs_diff_eq(Vec3::splat(1.1), 0.01));
    assert!(gpu.stages().advect > 0.0 && gpu.stages().forces == 0.0);
}

#[test]
fn a_modest_device_has_the_bindings_for_a_force_field() {
    if !has_adapter() {
        return;
    }
    let cells = [11, 7, 5];
    let mut gpu = Gpu::on(modest_device(), domain(cells, CLOSED), random_fields(cells, 7)).unwrap();
    let force = ForceField {
        is_wind: false,
        acceleration: field("[0, $P[0], 0]"),
        collider_shadow: None,
        smoke_shadow: None,
    };
    gpu.add_forces(&Forces { fields: vec![force], ..Forces::default() }, 0.1).unwrap();
    assert!(gpu.top_speeds().unwrap().is_finite());
}

#[test]
fn a_domain_past_the_limits_is_told_a_resolution_that_fits() {
    if !has_adapter() {
        return;
    }
    let device = modest_device();
    let said = message(check_size(&device, &domain([400; 3], CLOSED)));
    assert!(said.contains("needs buffers of 256 MiB") && said.contains("allows 128 MiB"), "{said}");
    assert!(
        said.contains("lower `domain.resolution` to 315 or less, or use `--backend cpu`"),
        "{said}"
    );
    assert!(check_size(&device, &domain([315; 3], CLOSED)).is_ok());
    assert!(check_size(&device, &domain([316; 3], CLOSED)).is_err());
}

#[test]
fn a_device_with_too_few_bindings_is_refused() {
    if !has_adapter() {
        return;
    }
    let said = message(Device::open(|_, limits| limits.max_storage_buffers_per_shader_stage = 8));
    assert!(said.contains("8 buffers, and the solver needs 13"), "{said}");
}

#[test]
fn every_stage_on_a_lost_device_says_what_to_do() {
    if !has_adapter() {
        return;
    }
    let device = Arc::new(Device::open(|_, _| ()).unwrap());
    let mut gpu =
        Gpu::on(Arc::clone(&device), domain([8; 3], CLOSED), random_fields([8; 3], 7)).unwrap();
    device.handle.destroy();
    let messages = [
        message(gpu.top_speeds()),
        message(gpu.hold_boundaries()),
        message(gpu.project(&PROJECTION)),
        message(gpu.fields(&Channel::VELOCITY)),
    ];
    for said in messages {
        assert!(
            said.contains("was lost") && said.contains("run the same command to go on"),
            "{said}"
        );
    }
}

#[test]
fn an_expression_that_is_not_finite_gets_the_cpus_message() {
    if !has_adapter() {
        return;
    }
    let Twins { mut cpu, mut gpu } = Twins::new([11, 7, 5], CLOSED);
    let acceleration = field("[0, sqrt(0.5 - $P[0]), 0]");
    let force = ForceField {
        is_wind: false,
        acceleration: acceleration.clone(),
        collider_shadow: None,
        smoke_shadow: None,
    };
    let forces = Forces { fields: vec![force], ..Forces::default() };
    assert_eq!(message(gpu.add_forces(&forces, 0.1)), message(cpu.add_forces(&forces, 0.1)));
    assert_eq!(message(gpu.set_velocity(&acceleration)), message(cpu.set_velocity(&acceleration)));
}

#[test]
fn a_velocity_that_is_not_finite_ends_the_solve_and_shows() {
    if !has_adapter() {
        return;
    }
    for bad in [f32::NAN, f32::INFINITY] {
        let mut fields = random_fields([19, 10, 7], 7);
        *fields.velocity[1].at_mut(IVec3::new(18, 4, 3)) = bad;
        let mut gpu = Gpu::new(domain([19, 10, 7], HALF_OPEN), fields).unwrap();
        assert!(!gpu.top_speeds().unwrap().is_finite());
        let solve = gpu.project(&PROJECTION).unwrap();
        assert!(!solve.divergence.is_finite() && solve.iterations == 1, "{solve:?}");
    }
}
