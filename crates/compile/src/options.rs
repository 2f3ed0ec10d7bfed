//! The little that must be understood of a caller's options. All others reach clang as they are.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use gpuobj_target::TargetId;

use crate::error::{Error, Result};
use crate::job::Job;
use crate::unreported::linking_reads_files;

/// Options that take the next word as it is.
const PASSES_ON: &[&str] =
    &["-Xclang", "-mllvm", "-Xassembler", "-Xpreprocessor", "-Xarch_device", "-MF", "-MT", "-MQ"];
/// Options that add a folder of includes, joined or as the next word.
const SEARCHES: &[&str] = &["-I", "-isystem", "-iquote", "-idirafter"];
/// Options that name a folder of device libraries, or a root that has one.
const LIBRARY_FOLDERS: &[&str] =
    &["--rocm-device-lib-path=", "--hip-device-lib-path=", "--rocm-path="];
/// The option that makes clang compile HIP for no GPU in particular.
pub(crate) const SPIRV_TARGET: &str = "--offload-arch=amdgcnspirv";
const TARGETS: &[&str] = &["--offload-arch=", "--cuda-gpu-arch=", "-mcpu="];
/// Beginnings of options that write other files or read ones that clang doesn't report.
const UNCACHEABLE: &[&str] = &[
    "@",
    "-M",
    "-Wp,",
    "-dependency-",
    "-diagnostic-log-file",
    "-header-include-file",
    "-stats-file",
    "-fproc-stat-report",
    "-gen-cdb-",
    "-save-",
    "--save-",
    "-fsave-",
    "-foptimization-record-",
    "-ftime-",
    "-frecord-",
    "-grecord-",
    "-fmodule",
    "-include-pch",
    "-fstack-usage",
    "-gsplit-dwarf",
    "-serialize-diagnostics",
    "--serialize-diagnostics",
    "--config",
    "--hip-device-lib=",
    "-l",
    "--library",
    "-T",
    "--script",
];
/// Beginnings of options that add folders of includes in which the cache would not see a new header.
/// So does one of [`SEARCHES`] that is passed on.
const OTHER_SEARCHES: &[&str] = &[
    "--include-",
    "-iprefix",
    "-iwith",
    "-ivfsoverlay",
    "-isysroot",
    "--sysroot",
    "-cxx-isystem",
    "-c-isystem",
    "-stdlib++-isystem",
    "-internal-",
    "-F",
    "-iframework",
    "-resource-dir",
    "--embed-dir",
];

/// Pieces of options whose paths only go into the output as text.
const NAMES_ONLY: &[&str] = &["-prefix-map=", "-compilation-dir="];

/// Beginnings of options that still matter once the source is bitcode.
const FOR_CODE_GENERATION: &[&str] = &[
    "-O",
    "-m",
    "-R",
    "-fno-",
    "-ffp-contract",
    "-funroll",
    "-fvectorize",
    "-fslp-",
    "-ffunction-sections",
    "-fdata-sections",
];

/// One option, with its value.
#[derive(Clone, Debug)]
pub(crate) enum Flag {
    Search(&'static str, PathBuf),
    /// `-include`
    Include(PathBuf),
    /// What follows `-D`.
    Define(String),
    /// What follows `-U`.
    Undefine(String),
    /// A word for lld.
    Linker(String),
    Other(Vec<String>),
}

impl Flag {
    pub fn arguments(&self) -> Vec<OsString> {
        match self {
            Self::Search(option, folder) => args![option, folder],
            Self::Include(file) => args!["-include", file],
            Self::Define(definition) => args![format!("-D{definition}")],
            Self::Undefine(name) => args![format!("-U{name}")],
            Self::Linker(word) => args!["-Xlinker", word],
            Self::Other(words) => words.iter().map(Into::into).collect(),
        }
    }

    pub fn forced_include(&self) -> Option<&Path> {
        if let Self::Include(file) = self { Some(file) } else { None }
    }

    pub fn search_folder(&self) -> Option<&Path> {
        if let Self::Search(_, folder) = self { Some(folder) } else { None }
    }

    /// The name that it defines or undefines.
    pub fn macro_name(&self) -> Option<&str> {
        let (Self::Define(text) | Self::Undefine(text)) = self else { return None };
        text.split(['=', '(']).next()
    }

    /// All that follows that name.
    pub fn macro_value(&self) -> Option<&str> {
        let Self::Define(definition) = self else { return None };
        definition.strip_prefix(self.macro_name()?)
    }
}

#[derive(Debug, Default)]
pub(crate) struct Options {
    pub flags: Vec<Flag>,
    pub target: Option<TargetId>,
    /// Where the options say that device libraries are.
    pub library_roots: Vec<PathBuf>,
    /// The files that options name, which the program may read.
    pub files: Vec<PathBuf>,
    /// Whether they have an effect that the cache could not repeat.
    pub uncacheable: bool,
}

impl Options {
    /// Reads a job's options. If the program will run `elsewhere`, paths are made absolute.
    pub fn parse(job: &Job, elsewhere: bool) -> Result<Self> {
        let mut this = Self { target: job.target, ..Self::default() };
        let locate = |path: &Path| match std::path::absolute(path) {
            Ok(absolute) if elsewhere => absolute,
            _ => path.to_owned(),
        };
        let mut words = job.options.iter().map(String::as_str);
        while let Some(word) = words.next() {
            if word.contains('\0') {
                return Err(Error::Unsupported(format!("the option {word:?} holds a zero byte")));
            }
            let mut value = |option: &str| match &word[option.len()..] {
                "" => words.next().ok_or(Error::Unsupported(format!("{word} needs a value"))),
                joined => Ok(joined),
            };
            let among =
                |options: &[&'static str]| options.iter().copied().find(|o| word.starts_with(o));
            if let Some(option) = among(SEARCHES).filter(|_| word != "-isystem-after") {
                this.flags.push(Flag::Search(option, locate(value(option)?.as_ref())));
            } else if let Some(option) = among(LIBRARY_FOLDERS) {
                this.library_roots.extend(std::path::absolute(&word[option.len()..]));
            } else if let Some(option) = among(TARGETS).filter(|_| word != SPIRV_TARGET) {
                if job.target.is_none() {
                    let target = word[option.len()..].parse();
                    this.target = Some(target.map_err(|cause| Error::bad_input(word, cause))?);
                }
            } else if word == "-o" {
                value(word)?;
            } else if word.starts_with("-D") {
                this.flags.push(Flag::Define(value("-D")?.into()));
            } else if word.starts_with("-U") {
                this.flags.push(Flag::Undefine(value("-U")?.into()));
            } else if word == "-include" || word == "-imacros" {
                let file = Path::new(value(word)?);
                let in_memory = job.includes.iter().any(|include| include.name == file);
                let file = if !in_memory && file.is_file() { locate(file) } else { file.into() };
                this.flags.push(match word {
                    "-include" => Flag::Include(file),
                    _ => Flag::Other(vec![word.into(), file.display().to_string()]),
                });
            } else if word.starts_with("-L") {
                let folder = locate(value("-L")?.as_ref());
                this.flags.push(Flag::Linker(format!("-L{}", folder.display())));
            } else if word == "-Xlinker" || word.starts_with("-Wl,") || word.starts_with("-l") {
                let pieces = match word.strip_prefix("-Wl,") {
                    Some(list) => list.split(',').collect(),
                    None if word == "-Xlinker" => vec![value(word)?],
                    None => vec!["-l", value("-l")?],
                };
                for piece in pieces {
                    let piece = this.note(piece, locate);
                    this.flags.push(Flag::Linker(piece));
                }
            } else {
                let second = PASSES_ON.contains(&word).then(|| value(word)).transpose()?;
                let words = [word].into_iter().chain(second).map(|word| this.note(word, locate));
                let words = words.collect();
                this.flags.push(Flag::Other(words));
            }
        }
        this.flags.extend(job.search.iter().map(|folder| Flag::Search("-I", locate(folder))));
        Ok(this)
    }

    /// Takes a job's options as words for lld, which runs elsewhere.
    pub fn for_linker(job: &Job) -> Self {
        let mut this = Self::default();
        for word in &job.options {
            let word = this.note(word, |path| std::path::absolute(path).unwrap_or(path.into()));
            this.flags.push(Flag::Linker(word));
        }
        this
    }

    /// Notes what a word means to the cache, and locates the file or folder that it ends with, if any.
    fn note(&mut self, word: &str, locate: impl Fn(&Path) -> PathBuf) -> String {
        let mut starts = [UNCACHEABLE, SEARCHES, OTHER_SEARCHES].into_iter().flatten();
        self.uncacheable |= starts.any(|start| word.starts_with(start));
        let search =
            ["--include-directory="].iter().chain(SEARCHES).find(|start| word.starts_with(*start));
        if let Some((option, folder)) = search.map(|start| word.split_at(start.len()))
            && Path::new(folder).is_dir()
        {
            return format!("{option}{}", locate(folder.as_ref()).display());
        }
        let (option, file) = word.split_at(word.rfind(['=', ',', '@']).map_or(0, |at| at + 1));
        if !Path::new(file).is_file() {
            // This may be a folder to search or a file to write, under an option that we don't know.
            self.uncacheable |= Path::new(file).is_absolute()
                && !NAMES_ONLY.iter().any(|piece| option.contains(piece));
            return word.into();
        }
        self.files.push(file.into());
        // A plain word, such as the `fast` of `-ffp-contract=fast`, may name a file only by chance.
        match file.contains(['.', '/']) || option == "@" || option.ends_with("script=") {
            true => format!("{option}{}", locate(file.as_ref()).display()),
            false => word.into(),
        }
    }

    /// Whether a file that they name holds bitcode whose inline assembly may read others.
    pub fn names_code_that_reads_files(&self) -> bool {
        let mut files = self.files.iter().filter_map(|file| std::fs::read(file).ok());
        files.any(|file| linking_reads_files(&file))
    }

    /// A job for bitcode that these options have made.
    pub fn for_code_generation<'a>(&self, job: &Job<'a>) -> Job<'a> {
        let words = self.flags.iter().filter_map(|flag| match flag {
            Flag::Other(words) if FOR_CODE_GENERATION.iter().any(|s| words[0].starts_with(s)) => {
                Some(words)
            }
            _ => None,
        });
        let mut rest = job.bare().options(["-Qunused-arguments"]).options(words.flatten());
        rest.target = self.target;
        rest.device_libraries = job.device_libraries;
        rest
    }

    /// The first word of each option that isn't understood here.
    pub fn others(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.flags.iter().filter_map(|flag| match flag {
            Flag::Other(words) => words.first().map(String::as_str),
            _ => None,
        })
    }

    /// Those words, and the ones that they pass on.
    pub fn other_words(&self) -> impl Iterator<Item = &str> {
        let lists = self.flags.iter().filter_map(|flag| match flag {
            Flag::Other(words) => Some(words),
            _ => None,
        });
        lists.flatten().map(String::as_str)
    }

    /// The languages that `-x` names.
    pub fn languages(&self) -> impl Iterator<Item = &str> {
        let next_words = self.others().skip(1).chain([""]);
        self.others().zip(next_words).filter_map(|(word, next)| match word {
            "-x" | "--language" => Some(next),
            _ => word.strip_prefix("-x").or(word.strip_prefix("--language=")),
        })
    }

    pub fn has(&self, option: &str) -> bool {
        self.others().any(|word| word == option)
    }

    /// Whether HIP stops at bitcode, to be linked with other sources. Other languages ignore this.
    pub fn is_relocatable_device_code(&self) -> bool {
        self.switch(&["-fgpu-rdc", "-fcuda-rdc"], &["-fno-gpu-rdc", "-fno-cuda-rdc"]) == Some(true)
    }

    /// Whether the last of these options that is there is one of `on`.
    pub fn switch<S: AsRef<str>>(&self, on: &[S], off: &[S]) -> Option<bool> {
        let among = |options: &[S], word: &str| options.iter().any(|o| o.as_ref() == word);
        let last = self.others().rfind(|word| among(on, word) || among(off, word))?;
        Some(among(on, last))
    }
}
