//! Random OpenCL kernels, with divergent and uniform branches, loops, calls and mixed types.

use std::fmt::Write;

use fastrand::Rng;

const PRELUDE: &str = "
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
typedef float float4 __attribute__((ext_vector_type(4)));
__attribute__((noinline)) static float blend(float a, float b, int n) { return n > 3 ? a * b + n : a / b; }
";

/// What control flow the kernels have.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    /// Nested `if`s, `else`s and loops.
    Nested,
    /// Also `&&`, `break`, and a uniform `else` around divergent code. The compiler turns these into
    /// branches on flags, and so into paths that no lane can take.
    Flagged,
    /// The same as that, but every condition is uniform.
    Uniform,
}

pub fn kernels(shape: Shape, seed: u64, count: usize) -> String {
    let mut rng = Rng::with_seed(seed);
    let mut source = PRELUDE.to_owned();
    for index in 0..count {
        let variables = rng.usize(2..12);
        let mut kernel = Kernel { shape, rng: &mut rng, variables, has_calls: index % 4 == 3 };
        writeln!(source, "{}", kernel.whole(index)).unwrap();
    }
    source
}

struct Kernel<'r> {
    shape: Shape,
    rng: &'r mut Rng,
    variables: usize,
    has_calls: bool,
}

impl Kernel<'_> {
    fn whole(&mut self, index: usize) -> String {
        let each = |line: fn(usize) -> String| String::from_iter((0..self.variables).map(line));
        let loads = each(|n| format!("float f{n} = p[t + {n} * u]; int i{n} = q[t + {n} * w];\n"));
        let stores = each(|n| format!("p[t + {n} * w] = f{n}; q[t + {n}] = i{n};\n"));
        format!(
            "kernel void k{index}(global float *p, global int *q, global half *h, constant int *c, int u, int w) {{
             local float shared[256];
             int t = __builtin_amdgcn_workitem_id_x();
             half x = h[t]; double d = p[t];
             {loads}{}{stores} h[t] = x; p[t] = d; }}",
            self.statements(3)
        )
    }

    fn statements(&mut self, depth: usize) -> String {
        (0..self.rng.usize(1..5)).map(|_| self.statement(depth) + "\n").collect()
    }

    fn condition(&mut self) -> String {
        let [a, b] = [(); 2].map(|()| self.rng.usize(..self.variables));
        match self.rng.usize(..5) {
            1 | 2 if self.shape == Shape::Uniform => {
                format!("c[u + {a}] > {b} && c[w + {b}] < {a}")
            }
            3 | 4 if self.shape == Shape::Uniform => format!("c[w + {a}] > 3 || c[u + {b}] == 1"),
            0 => format!("u > {a} + w"),
            1 => format!("t < w + {a}"),
            2 => format!("i{a} & {}", 1 << b),
            3 if self.shape == Shape::Flagged => format!("f{a} < f{b} * 2 && q[i{a}] > 1"),
            _ => format!("f{a} > {b}"),
        }
    }

    fn statement(&mut self, depth: usize) -> String {
        let [a, b, c] = [(); 3].map(|()| self.rng.usize(..self.variables));
        let n = format!("n{depth}");
        match self.rng.usize(..if depth == 0 { 11 } else { 19 }) {
            0 => format!("f{a} = f{b} * f{c} + {a};"),
            1 => format!("f{a} = p[i{b}];"),
            2 => format!("i{a} = i{b} * 3 + (i{c} >> 2);"),
            3 => format!("q[i{a}] = i{b};"),
            4 => format!("f{a} /= f{b} + 1;"),
            5 => format!(
                "{{ float4 v = ((global float4 *)p)[i{a}]; f{b} += v.x * v.y; f{c} = v.z - v.w; }}"
            ),
            6 => format!("x = x * h[i{a}] + (half)f{b};"),
            7 => format!("d = d * f{a} + i{b};"),
            8 => format!("shared[t] = f{a}; f{b} = shared[i{c} & 255];"),
            9 if self.has_calls => format!("f{a} = blend(f{b}, f{c}, i{a});"),
            9 | 10 => format!("i{a} += q[t + {b}];"),
            11..=13 => format!("if ({}) {{ {} }}", self.condition(), self.statements(depth - 1)),
            14 | 15 => {
                let [then, other] = [(); 2].map(|()| self.statements(depth - 1));
                let condition = if self.shape != Shape::Nested {
                    self.condition()
                } else {
                    format!("f{a} > {b}")
                };
                format!("if ({condition}) {{ {then} }} else {{ {other} }}")
            }
            kind => {
                let bound = if kind == 16 && self.shape != Shape::Uniform {
                    format!("i{a} & 63")
                } else {
                    "u".to_owned()
                };
                let exit = if kind == 17 && self.shape != Shape::Nested {
                    format!("if ({}) break;", self.condition())
                } else {
                    String::new()
                };
                let body = self.statements(depth - 1);
                format!(
                    "_Pragma(\"nounroll\") for (int {n} = 0, m = {bound}; {n} < m; {n}++) {{ f{b} += p[{n} + t]; {exit} {body} }}"
                )
            }
        }
    }
}
