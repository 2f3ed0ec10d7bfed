//! The findings about instructions, with their source lines and neighbours.

use std::collections::BTreeMap;

use gpuobj_analysis::model::{Function, InstId, Program, RoutineKind};
use gpuobj_isa::Formatter;
use gpuobj_lint::Finding;
use gpuobj_object::CodeObject;
use gpuobj_symbolize::Symbolizer;

use super::{Cause, Coverage, Line, Row, Rule};
use crate::input::{Selection, Vendor};
use crate::symbolize::Frame;
use crate::{Hex, Input, Item, Result};

/// Instructions up to this far apart are shown with all that lies between them.
const NEAR: usize = 6;

impl Input {
    pub(super) fn lint_code(
        &self,
        item: &Item,
        object: &dyn CodeObject,
        selection: &Selection,
        allowed: &[Rule],
    ) -> Result<(Vec<Row>, Coverage)> {
        if item.vendor() != Some(Vendor::Amd) {
            return Ok((Vec::new(), Coverage::foreign()));
        }
        let program = Program::new(object)?;
        let mut report = gpuobj_lint::check(&program, |routine| selection.contains(&routine.name));
        report.findings.retain(|finding| !allowed.contains(&finding.rule));
        let coverage = Coverage::of(item, &program, &report);
        if report.findings.is_empty() {
            return Ok((Vec::new(), coverage));
        }

        let symbolizer = Symbolizer::new(object)?;
        let frames = |address| match symbolizer.frames(address) {
            Ok(frames) => frames.iter().map(Frame::from).collect(),
            Err(error) => {
                self.reporter().warn(format!("{}: no source lines: {error}", item.label()));
                Vec::new()
            }
        };
        let mut rows = Vec::new();
        let holder = |finding: &Finding| program.routine_at(finding.address).map(|it| it.id);
        for findings in report.findings.chunk_by(|a, b| holder(a) == holder(b)) {
            let function = program.function_at(findings[0].address)?;
            rows.extend(findings.iter().map(|finding| {
                let routine = &program.routines()[finding.routine];
                let name = Some(&*routine.name).filter(|_| routine.kind != RoutineKind::Unnamed);
                Row {
                    kernel: name.map(Into::into),
                    demangled: name.map(|name| self.names().of_code(name)),
                    address: Some(Hex(finding.address)),
                    frames: frames(finding.address),
                    cause: finding.cause.map(|at| Cause { address: Hex(at), frames: frames(at) }),
                    context: context(&function, finding),
                    ..Row::new(item, finding.rule, finding.severity, finding.message.clone())
                }
            }));
        }
        Ok((rows, coverage))
    }
}

fn context(function: &Function, finding: &Finding) -> Vec<Line> {
    let index = |address| function.inst_at(address).map(InstId::index);
    let Some(own) = index(finding.address) else { return Vec::new() };
    let cause = finding.cause.and_then(index).unwrap_or(own);
    let first = if (own.saturating_sub(NEAR)..own).contains(&cause) {
        cause
    } else {
        own.saturating_sub(2)
    };
    let shown = (first..=own + 1).chain([cause]).filter(|&index| index < function.all().len());
    let lines = shown.map(|index| {
        let inst = function.inst(InstId::new(index));
        let text = inst.text(&mut Formatter::new(), None);
        (index, Line { address: Hex(inst.address), size: inst.bytes.len(), text })
    });
    lines.collect::<BTreeMap<_, _>>().into_values().collect()
}
