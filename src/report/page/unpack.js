// Reading the rows that the file carries: the overview first, and then each kernel's page.

/** What the numbers of a column mean: see `packing.rs`. */
const [NEXT_VALUE, FIRST_POSITION] = [1, 2];

/** @type {(position: number) => Promise<unknown>} */
async function unpack(position) {
  const packed = document.querySelectorAll("script[type='application/gzip']")[position];
  const text = atob(packed.textContent ?? "");
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).json();
}

/** Rows that have equal values share them. @type {<Row>(packed: Columns) => Row[]} */
export const rowsOf = ({ length, columns }) => {
  const fields = Object.entries(columns);
  const blank = Object.fromEntries(fields.map(([name]) => [name, undefined]));
  /** @type {Record<string, unknown>[]} */
  const rows = Array.from({ length }, () => ({ ...blank }));
  for (const [name, { values, numbers }] of fields) {
    let next = 0;
    numbers.forEach((number, row) => {
      if (number === NEXT_VALUE) rows[row][name] = values[next++];
      else if (number >= FIRST_POSITION) rows[row][name] = values[number - FIRST_POSITION];
    });
  }
  return /** @type {never[]} */ (rows);
};

/** Gives each kernel its path without the folders and the file name that all have. @param {Kernel[]} kernels */
function setPlaces(kernels) {
  /** @type {(kernel: Kernel) => string} */
  const pathOf = ({ file, member }) => (member === undefined ? file : `${file}/${member}`);
  const paths = [...new Set(kernels.map(pathOf))];
  const parts = paths.map((path) => path.split("/"));
  const agreeAt = (/** @type {number} */ at) =>
    parts.every((each) => each.length > 1 && each.at(at) === parts[0].at(at));
  while (parts.length > 1 && agreeAt(0)) for (const each of parts) each.shift();
  if (parts.length > 1 && agreeAt(-1)) for (const each of parts) each.pop();
  const places = new Map(
    paths.map((path, at) => [path, paths.length > 1 ? parts[at].join("/") : ""]),
  );
  for (const kernel of kernels) kernel.place = places.get(pathOf(kernel)) ?? "";
}

/** @returns {Promise<Build>} */
export async function readBuild() {
  const overview = /** @type {Overview} */ (await unpack(0));
  /** @type {Kernel[]} */
  const kernels = rowsOf(overview.kernels);
  /** @type {Map<string | undefined, Map<string, number>>} */
  const seen = new Map();
  kernels.forEach((kernel, entry) => {
    const names = seen.get(kernel.target) ?? new Map();
    kernel.entry = entry;
    kernel.copy = names.get(kernel.name) ?? 0;
    seen.set(kernel.target, names.set(kernel.name, kernel.copy + 1));
  });
  overview.pages.forEach((entry, page) => {
    kernels[entry].page = page;
  });
  setPlaces(kernels);
  const { sizes, findings, changes } = overview;
  return {
    ...overview,
    kernels,
    sizes: rowsOf(sizes),
    findings: rowsOf(findings),
    changes: changes && { ...changes, rows: rowsOf(changes.rows) },
  };
}

/** @type {(page: number) => Promise<Page>} */
export const readPage = (page) => /** @type {Promise<Page>} */ (unpack(page + 1));
