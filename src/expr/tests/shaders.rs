//! The WGSL, run on a device, against the plain evaluator.

use glam::{Vec3, Vec4};
use wgpu::util::DeviceExt;

use super::{agrees, field, reference_rows, scattered};
use crate::expr::{Field, Point, wgsl_library};

/// WGSL allows `sin` and `cos` an error of 2⁻¹¹, and drivers take up much of that in `asin`.
const TOLERANCE: f32 = 1e-3;

/// Each field at the points beside it, or `None` without an adapter.
fn on_device(cases: &[(Field, Vec<Vec3>)]) -> Option<Vec<Vec3>> {
    let Ok(adapter) =
        pollster::block_on(wgpu::Instance::default().request_adapter(&<_>::default()))
    else {
        let is_required = std::env::var("PLUMETRACE_REQUIRE_OUTSIDE").is_ok_and(|flag| flag == "1");
        assert!(!is_required, "there is no GPU adapter");
        eprintln!("skipped: there is no GPU adapter");
        return None;
    };
    let (device, queue) = pollster::block_on(adapter.request_device(&<_>::default())).unwrap();

    let (mut source, mut calls) = (wgsl_library(), String::new());
    let (mut constants, mut points) = (vec![0.0], Vec::new());
    for (index, (field, its_points)) in cases.iter().enumerate() {
        let wgsl = field.wgsl(&format!("field_{index}"), constants.len());
        source += &wgsl.source;
        constants.extend(wgsl.constants);
        points.extend(its_points.iter().map(|point| point.extend(index as f32)));
        calls += &format!("if which == {index} {{ result = field_{index}(point); }}\n");
    }
    source += &format!(
        "@group(0) @binding(0) var<storage> constants: array<f32>;
        @group(0) @binding(1) var<storage, read_write> points: array<vec4f>;
        fn expr_constant(index: u32) -> f32 {{ return constants[index]; }}
        @compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u) {{
            var point: ExprPoint;
            point.P = points[id.x].xyz;
            let which = i32(points[id.x].w);
            var result = vec3f();
            {calls}
            points[id.x] = vec4f(result, 0.0);
        }}"
    );
    let source = wgpu::ShaderSource::Wgsl(source.into());
    let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: None,
        module: &device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
        entry_point: None,
        compilation_options: <_>::default(),
        cache: None,
    });

    let upload = |contents, usage| {
        device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
            label: None,
            contents,
            usage,
        })
    };
    let storage = wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_SRC;
    let point_bytes = bytemuck::cast_slice(&points);
    let buffers = [upload(bytemuck::cast_slice(&constants), storage), upload(point_bytes, storage)];
    let results = upload(point_bytes, wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST);
    let bindings = device.create_bind_group(&wgpu::BindGroupDescriptor {
        label: None,
        layout: &pipeline.get_bind_group_layout(0),
        entries: &[0, 1].map(|binding| wgpu::BindGroupEntry {
            binding,
            resource: buffers[binding as usize].as_entire_binding(),
        }),
    });

    let mut encoder = device.create_command_encoder(&<_>::default());
    let mut pass = encoder.begin_compute_pass(&<_>::default());
    pass.set_pipeline(&pipeline);
    pass.set_bind_group(0, &bindings, &[]);
    pass.dispatch_workgroups(points.len() as u32, 1, 1);
    drop(pass);
    encoder.copy_buffer_to_buffer(&buffers[1], 0, &results, 0, None);
    queue.submit([encoder.finish()]);
    results.map_async(wgpu::MapMode::Read, .., Result::unwrap);
    device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
    let bytes = results.get_mapped_range(..).unwrap();
    Some(
        bytes
            .chunks(16)
            .map(|value| bytemuck::pod_read_unaligned::<Vec4>(value).truncate())
            .collect(),
    )
}

#[test]
fn a_device_computes_what_the_plain_evaluator_does() {
    let mut cases: Vec<_> = reference_rows()
        .map(|row| (row.text, (field(row.text, row.time), vec![row.position])))
        .collect();
    for text in [
        "[noise($P, $P[1]), snoise($P), snoise4($P, $time)]",
        "curlnoise4($P, -$time)",
        "[hash(-0 * floor($P[0]), $P[1]), cellnoise($P), pnoise($P, 3)]",
        "round(floor($P * 2) / 2) + cbrt($P) + log10(abs($P)) + fmod($P, 0.7)",
        "tanh(30 * $P) + asinh(1000 * $P) + acosh(1 + abs($P)) + atanh($P / 5)",
        "asin($P / 5) + acos($P / 6) + sinh($P) / cosh($P) + ceil($P) + trunc($P)",
        "floor($P) ^ floor(abs($P[0])) + max($P, 0) ^ 0.3",
        "atan2(trunc($P[0]) + 4 - 4, max($P[1], 0)) + min($P, 1 / 0)",
    ] {
        cases.push((text, (field(text, 0.5), scattered(50, 4.0))));
    }
    let (texts, cases): (Vec<_>, Vec<_>) = cases.into_iter().unzip();
    let Some(found) = on_device(&cases) else { return };
    let mut found = found.into_iter();
    for (text, (field, points)) in texts.iter().zip(&cases) {
        for &point in points {
            let (found, plain) = (found.next().unwrap(), field.at(&Point::at(point)).unwrap());
            assert!(agrees(found, plain, TOLERANCE), "{text} at {point}: {found}, not {plain}");
        }
    }
}
