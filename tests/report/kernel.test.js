import assert from "node:assert/strict";
import { readFileSync, statSync } from "node:fs";
import { after, test } from "node:test";
import { chosenAddress, chosenRow, inReport, launch, openKernel, rowsIn } from "./browser.js";
import { compile, gpuobj, longKernel, objdump, report, sourceLines, sourceText } from "./builds.js";

const browser = await launch();
after(() => browser.close());
const source = sourceText(64);
const build = compile("kernels", source);
const whole = report(build);

/** @type {(name: string, job: (tab: import("./browser.js").Tab) => Promise<void>, file?: string) => Promise<void>} */
const onPage = (name, job, file = whole) =>
  inReport(browser, file, async (tab) => {
    await openKernel(tab, name);
    await job(tab);
  });

/** @type {(tab: import("./browser.js").Tab, text: string) => Promise<void>} */
async function find(tab, text) {
  await tab.keyboard.type(`/${text}`);
  await tab.keyboard.press("Enter");
  await tab.keyboard.press("Escape");
}

test("the peak of the chart leads to its source line", () =>
  onPage("light", async (tab) => {
    const peak = Number(
      JSON.parse(gpuobj("analyze", build, "-k", "light", "--json"))[0].peak_address,
    );
    const [line] = sourceLines(build, [peak]);
    await tab.getByTitle("Go to the peak").click();
    assert.equal(await chosenAddress(tab), peak);
    const row = await chosenRow(tab, "Source");
    assert.equal(Number(await row.locator(".line-number").textContent()), line);
    assert.equal(await row.locator(".text").textContent(), source.split("\n")[line - 1]);
  }));

test("a source line leads to each of its instructions", () =>
  onPage("light", async (tab) => {
    const addresses = objdump(build, "light").map(({ address }) => address);
    const lines = sourceLines(build, addresses);
    const line = source.split("\n").findIndex((text) => text.includes("= kept[i];")) + 1;
    const expected = addresses.filter((_, at) => lines[at] === line);
    assert.ok(expected.length >= 8);
    await rowsIn(tab, "Source").filter({ hasText: "= kept[i];" }).first().click();
    for (const address of [...expected, expected[0]]) {
      assert.equal(await chosenAddress(tab), address);
      await tab.keyboard.press("n");
    }
  }));

test("inlined code leads to its own line, and from there to the call", () => {
  const lines = [
    "static float inner(float x) { return x * x; }",
    "static float outer(float x) { return inner(x); }",
    "kernel void k(global float *p) {",
    "  p[0] = outer(p[1]);",
    "}",
  ];
  return inReport(browser, report(compile("inlined", lines.join("\n"))), async (tab) => {
    await rowsIn(tab, "Assembly").getByText("v_mul_f32").click();
    assert.match(await (await chosenRow(tab, "Source")).innerText(), /x \* x/);
    const calls = tab.getByRole("button", { name: "inlined.cl:" });
    assert.deepEqual((await calls.allTextContents()).slice(0, 3), [
      "inlined.cl:1",
      "inlined.cl:2",
      "inlined.cl:4",
    ]);
    await calls.nth(2).click();
    assert.match(await (await chosenRow(tab, "Source")).innerText(), /p\[0\] = outer/);
    assert.match(await (await chosenRow(tab, "Assembly")).innerText(), /v_mul_f32/);
  });
});

test("a branch leads to its label by click and by key, and Back returns", () =>
  onPage("heavy", async (tab) => {
    const branch = objdump(build, "heavy").find((it) => it.target && it.target < it.address);
    assert.ok(branch);
    await find(tab, `0x${branch.address.toString(16)}`);
    await (await chosenRow(tab, "Assembly")).getByRole("button", { name: ".LBB" }).click();
    assert.equal(await chosenAddress(tab), branch.target);
    await tab.goBack();
    assert.equal(await chosenAddress(tab), branch.address);
    await tab.keyboard.press("Enter");
    assert.equal(await chosenAddress(tab), branch.target);
  }));

test("a register's reads and writes are marked", () =>
  onPage("early", async (tab) => {
    const load = rowsIn(tab, "Assembly").filter({ hasText: "global_load_dword" });
    const register = load.locator(".register").first();
    const name = await register.innerText();
    await register.click();
    assert.equal(await load.locator(".uses").textContent(), "W");
    const add = rowsIn(tab, "Assembly").filter({ hasText: "v_add_nc_u32" });
    const [sum, addend] = await add.locator(".register").allTextContents();
    assert.equal(addend, name);
    assert.equal(await add.locator(".uses").textContent(), sum === name ? "RW" : "R");
    const end = rowsIn(tab, "Assembly").filter({ hasText: "s_endpgm" });
    assert.equal(await end.locator(".uses").textContent(), "");
  }));

test("a link reopens the same kernel, instruction and line", () =>
  onPage("heavy", async (tab) => {
    await find(tab, "global_store");
    for (const key of ["n", "n", "r"]) await tab.keyboard.press(key);
    await tab.waitForURL(/register=/);
    const other = await tab.context().newPage();
    await other.goto(tab.url());
    await other.getByRole("heading", { name: "heavy" }).waitFor();
    for (const list of ["Assembly", "Source"]) {
      const [row, again] = [await chosenRow(tab, list), await chosenRow(other, list)];
      assert.equal(await again.textContent(), await row.textContent());
    }
    await other.goto(tab.url().replace("heavy", "absent"));
    await other.getByText("a kernel that this report doesn't have: absent").waitFor();
  }));

test("the loops' table and the graph lead to the loop", () =>
  onPage("heavy", async (tab) => {
    const code = objdump(build, "heavy");
    const branch = code.find((it) => it.target && it.target < it.address);
    const body = code.filter(
      (it) => Number(branch?.target) <= it.address && it.address <= Number(branch?.address),
    );
    const [stores, loads] = ["buffer_store", "buffer_load"].map(
      (it) => body.filter(({ text }) => text.startsWith(it)).length,
    );
    await tab.getByRole("tab", { name: "Loops" }).click();
    const cells = tab.locator("tbody tr").first().locator("td");
    assert.deepEqual(
      (await cells.allTextContents()).slice(1, 4),
      [body.length, stores, loads].map(String),
    );
    const label = await cells.getByRole("button").innerText();
    await cells.getByRole("button").click();
    assert.equal(await chosenAddress(tab), branch?.target);
    await tab.getByRole("tab", { name: "Graph" }).click();
    await tab.locator("[data-label='.LBB0']").click();
    assert.equal(await chosenAddress(tab), code[0].address);
    await tab.locator(`[data-label='${label}']`).click();
    assert.equal(await chosenAddress(tab), branch?.target);
  }));

test("--no-source leaves the text out and says so", () =>
  onPage(
    "light",
    async (tab) => {
      await tab.getByRole("tab", { name: "Source" }).click();
      await tab.getByText("made with --no-source").waitFor();
      assert.doesNotMatch(await tab.getByRole("grid", { name: "Source" }).innerText(), /kept/);
    },
    report(build, "--no-source"),
  ));

test("it follows the system's theme, has a switch, and fits a laptop's screen", () =>
  onPage("heavy", async (tab) => {
    const isDark = () =>
      tab.evaluate(() => Number(/\d+/.exec(getComputedStyle(document.body).backgroundColor)) < 128);
    assert.equal(await isDark(), false);
    await tab.emulateMedia({ colorScheme: "dark" });
    assert.equal(await isDark(), true);
    await tab.keyboard.press("t");
    assert.equal(await isDark(), false);
    const extent = await tab.evaluate(() => ({
      width: document.documentElement.scrollWidth,
      height: document.documentElement.scrollHeight,
    }));
    assert.deepEqual(extent, tab.viewportSize());
  }));

test("it works inside another page, as in a notebook", () =>
  inReport(browser, whole, async (tab) => {
    const outer = await tab.context().newPage();
    await outer.setContent("<iframe sandbox=allow-scripts width=1200 height=600></iframe>");
    await outer
      .locator("iframe")
      .evaluate((it, text) => it.setAttribute("srcdoc", text), readFileSync(whole, "utf8"));
    const frame = outer.frameLocator("iframe");
    await frame.getByRole("link", { name: "heavy" }).click();
    await frame.getByRole("grid", { name: "Assembly" }).waitFor();
  }));

test("a kernel of 30,000 instructions is small, and only the rows in view exist", async () => {
  const file = report(longKernel(30_000));
  assert.ok(statSync(file).size < 10e6);
  await inReport(browser, file, async (tab) => {
    await openKernel(tab, "long");
    await tab.getByRole("grid", { name: "Assembly" }).press("End");
    assert.match(await (await chosenRow(tab, "Assembly")).innerText(), /s_endpgm/);
    assert.match(await (await chosenRow(tab, "Source")).innerText(), /s_endpgm/);
    assert.ok((await tab.locator("[role=row]").count()) < 150);
  });
});
