//! The stages of the step one at a time, for `cargo bench`.

use super::advection::{Flow, Transport, advect_scalars, advect_velocity};
use super::backend::{Backend, Projection, Stages};
use super::cpu::Cpu;
use super::fields::Fields;
use super::sources::Forces;
use super::{BackendKind, Measures, Simulation, State};
use crate::channel::Channel;
use crate::grid::Interpolation;
use crate::scene::Scene;
use crate::scene::physics::{Advection, Domain, Preconditioner, Rates};
use crate::tasks::Graph;

const PLUME: &str = "domain = { min = [0, 0, 0], max = [1, 1.5, 1], resolution = 96 }
    emitter = [{ shape.sphere = { center = [0.5, 0.2, 0.5], radius = 0.1 }, noise = 0.5 }]";
const SCALARS: [Channel; 2] = [Channel::Density, Channel::Temperature];
const DT: f32 = 1.0 / 24.0;

/// A plume two seconds old. Not part of the stable interface.
pub struct Workload {
    domain: Domain,
    state: State,
}

/// One stage, ready to run once.
pub struct Kernel {
    cpu: Cpu,
    domain: Domain,
    stage: Stage,
}

type Stage = fn(&mut Cpu, &Domain);

const STAGES: [(&str, Stage); 8] = [
    ("advect linear", |cpu, _| advect(cpu, Advection::SemiLagrangian, Interpolation::Linear)),
    ("advect cubic", |cpu, _| advect(cpu, Advection::SemiLagrangian, Interpolation::Cubic)),
    ("maccormack linear", |cpu, _| advect(cpu, Advection::MacCormack, Interpolation::Linear)),
    ("maccormack cubic", |cpu, _| advect(cpu, Advection::MacCormack, Interpolation::Cubic)),
    ("forces", |cpu, _| push(cpu)),
    ("viscosity", |cpu, _| cpu.diffuse(1.0).expect("the CPU's viscosity cannot fail")),
    ("project", |cpu, _| project(cpu)),
    ("measures", |cpu, domain| {
        std::hint::black_box(cpu.fields(&[]).map(|fields| Measures::of(fields, domain).ok()).ok());
    }),
];

impl Workload {
    pub fn plume() -> Self {
        let scene = Scene::parse("plume.toml", PLUME).expect("the built-in scene is valid");
        let state = Simulation::new(&scene, BackendKind::Cpu).and_then(|mut simulation| {
            (0..48).try_for_each(|_| simulation.advance())?;
            simulation.state()
        });
        Self {
            domain: *scene.domain().expect("it has a domain"),
            state: state.expect("it simulates"),
        }
    }

    /// A table of the tasks in each stage over a scene's frames, and the speed-up that they allow.
    /// Every task runs on this thread, and is timed.
    pub fn task_graph(scene: &str, overrides: &[String]) -> Result<String, String> {
        let scene = Scene::load(scene, overrides).map_err(|it| it.to_string())?;
        let mut simulation =
            Simulation::new(&scene, BackendKind::Cpu).map_err(|it| it.to_string())?;
        let mut whole = Graph::default();
        let outcome =
            whole.record(|| (0..scene.animation().frames).try_for_each(|_| simulation.advance()));
        outcome.map_err(|it| it.to_string())?;
        let (Stages { advect, forces, project }, counts) =
            (simulation.graphs(), simulation.statistics());
        let mut table = format!("{} steps of up to {} cells\n", counts.steps, counts.most_cells);
        table += "stage     tasks a step   work, s   longest chain, s   on 16   on 64\n";
        for (name, graph) in
            [("advect", advect), ("forces", forces), ("project", project), ("all", whole)]
        {
            let (tasks, work, span) =
                (graph.tasks() as u64 / counts.steps, graph.work, graph.span());
            let [few, many] = [16, 64].map(|cores| work / graph.seconds_on(cores));
            table += &format!("{name:8}{tasks:14}{work:10.3}{span:19.4}{few:8.1}{many:8.1}\n");
        }
        Ok(table)
    }

    pub fn names() -> impl Iterator<Item = &'static str> {
        STAGES.into_iter().map(|stage| stage.0)
    }

    pub fn cells(&self) -> usize {
        self.domain.cell_count()
    }

    /// The stage with one of the [`Self::names`], on a copy that is in mid-step.
    pub fn kernel(&self, name: &str) -> Option<Kernel> {
        let fields = Fields::from_named(&self.domain, &SCALARS, &self.state.fields).ok()?;
        let mut cpu = Cpu::new(self.domain, fields, crate::simd::level());
        // This also touches the work space, so that no page is first met while the clock runs.
        project(&mut cpu);
        advect(&mut cpu, Advection::MacCormack, Interpolation::Linear);
        push(&mut cpu);
        let (_, stage) = STAGES.into_iter().find(|stage| stage.0 == name)?;
        Some(Kernel { cpu, domain: self.domain, stage })
    }
}

impl Kernel {
    pub fn run(&mut self) {
        (self.stage)(&mut self.cpu, &self.domain);
    }
}

fn advect(cpu: &mut Cpu, scheme: Advection, interpolation: Interpolation) {
    let transport = Transport {
        interpolation,
        is_corrected: scheme == Advection::MacCormack,
        flow: Flow::Velocity,
        dt: DT,
    };
    advect_scalars(cpu, &SCALARS, &transport, &Rates::default(), false)
        .and_then(|()| advect_velocity(cpu, &transport))
        .expect("the CPU's advection cannot fail");
}

fn push(cpu: &mut Cpu) {
    let forces = Forces { buoyancy: 1.5, vorticity: 2.0, ..Forces::default() };
    cpu.add_forces(&forces, DT)
        .and_then(|()| cpu.hold_boundaries())
        .expect("there is no expression to fail");
}

fn project(cpu: &mut Cpu) {
    let preconditioner = Preconditioner::Multigrid;
    let projection = Projection {
        dt: DT,
        tolerance: 1e-4,
        preconditioner,
        target: &[],
        applies_last_pressure: true,
        iteration_limit: 100,
    };
    cpu.project(&projection).expect("the CPU's projection leaves failure to its caller");
}
