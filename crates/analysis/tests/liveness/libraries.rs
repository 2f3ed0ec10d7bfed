//! No kernel of a real library has more live registers than it was given.

use std::path::Path;

use gpuobj_analysis::liveness::Solver;
use gpuobj_analysis::model::Program;
use gpuobj_analysis::parallel;
use gpuobj_object::{AmdObject, CodeObject, Container, Entry};
use testkit::inputs;

/// The number of kernels.
fn check_object(entry: Entry) -> usize {
    let Ok(object) = AmdObject::parse(entry.data().clone()) else { return 0 };
    let program = Program::new(&object).unwrap();
    let solver = Solver::new(&program);
    let kernels = object.kernels().unwrap();
    for kernel in &kernels {
        let function = program.function_at(kernel.code.start).unwrap();
        let liveness = solver.solve(&function);
        let most = liveness.most();
        let vectors = match program.processor().limits().has_unified_registers {
            true => liveness.counts().iter().map(|live| live.vectors()).max().unwrap(),
            false => most.vgprs,
        };
        let given = kernel.resources;
        let given = [given.vgprs, given.agprs.or(Some(0)), given.sgprs].map(Option::unwrap);
        let live = [vectors, most.agprs, most.sgprs].map(u32::from);
        assert!(
            live.iter().zip(given).all(|(&live, given)| live <= given),
            "{} {}: {live:?} are live, of {given:?}",
            entry.place(),
            kernel.name
        );
    }
    kernels.len()
}

fn check(file: &Path, every: usize) -> usize {
    let Ok(container) = Container::map(file) else { return 0 };
    let entries = container.entries().flatten().step_by(every);
    parallel::map(entries, 8, check_object, |counts| counts.sum())
}

fn libraries_under(folder: &Path) -> Vec<std::path::PathBuf> {
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let found =
        paths.flat_map(|path| if path.is_dir() { libraries_under(&path) } else { vec![path] });
    found.filter(|path| path.extension().is_some_and(|extension| extension == "so")).collect()
}

/// With `GPUOBJ_COMPARE_ALL=1` it takes every code object, and otherwise every 23rd.
#[test]
#[ignore = "needs librocsparse and the wheels"]
fn no_peak_exceeds_the_allocation() {
    let every = if std::env::var_os("GPUOBJ_COMPARE_ALL").is_some() { 1 } else { 23 };
    let wheels = [inputs::jax(), inputs::bitsandbytes()].map(|wheel| libraries_under(&wheel));
    for files in wheels.into_iter().chain([vec![inputs::rocsparse()]]) {
        let kernels: usize = files.iter().map(|file| check(file, every)).sum();
        println!("{kernels} kernels in {}", files[0].display());
        assert!(kernels > 0);
    }
}
