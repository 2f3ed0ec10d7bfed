//! The options that clang records in a module for `amdgcnspirv`, whose optimization it puts off.

/// The variable that holds the front end's command line, with a NUL after each word.
const RECORD: &str = "@llvm.cmdline = ";
/// Those that still matter to bitcode, and to the choice among the device libraries' variants.
const KEPT: &[&str] = &[
    "-O0",
    "-O1",
    "-O2",
    "-O3",
    "-fapprox-func",
    "-ffast-math",
    "-ffinite-math-only",
    "-ffp-contract=fast",
    "-ffp-contract=fast-honor-pragmas",
    "-ffp-contract=off",
    "-ffp-contract=on",
    "-fno-signed-zeros",
    "-freciprocal-math",
    "-funsafe-math-optimizations",
];
const STANDARD_PARALLELISM: &str = "-amdgpu-enable-hipstdpar";

/// The options to generate a module's code with. `module` is IR text.
pub(super) fn of(module: &str) -> Vec<String> {
    let record = module.lines().find(|line| line.starts_with(RECORD));
    let text = record.and_then(|line| line.split_once(" c\"")?.1.split('"').next());
    let words: Vec<&str> = text.unwrap_or_default().split("\\00").collect();

    let mut options = vec!["-Qunused-arguments"];
    options.extend(words.iter().filter(|word| KEPT.contains(word)));
    if words.iter().any(|&word| word == "--hipstdpar" || word == STANDARD_PARALLELISM) {
        options.extend(["-mllvm", STANDARD_PARALLELISM]);
    }
    options.into_iter().map(String::from).collect()
}
