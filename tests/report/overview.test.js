import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { chosenRow, inReport, launch, openKernel, rowsIn } from "./browser.js";
import {
  compile,
  folder,
  gpuobj,
  ODD_LINE,
  ODD_NAME,
  ROOT,
  recordedSpills,
  report,
  sourceText,
  standIn,
} from "./builds.js";

const browser = await launch();
after(() => browser.close());
const build = compile("new", sourceText(64));
const whole = report(build);

/** @type {(tab: import("./browser.js").Tab, table?: string) => Promise<string[]>} */
async function names(tab, table = "Kernels") {
  await rowsIn(tab, table).first().waitFor();
  return rowsIn(tab, table).locator("> :first-child").allTextContents();
}

test("sorting finds the kernel that spills most", () =>
  inReport(browser, whole, async (tab) => {
    const spills = recordedSpills(build);
    assert.ok(Number(spills.get("heavy")) > Number(spills.get("middle")));
    await tab.getByRole("button", { name: "Kernel", exact: true }).click();
    assert.deepEqual(await names(tab), [ODD_NAME, "early", "heavy", "light", "middle"]);
    await tab.getByRole("button", { name: "VGPR spills" }).click();
    assert.deepEqual((await names(tab)).slice(0, 2), ["heavy", "middle"]);
    await rowsIn(tab, "Kernels").first().click();
    const tile = tab.locator(".tile", { hasText: "VGPR spills" }).locator(".value");
    assert.equal(Number(await tile.textContent()), spills.get("heavy"));
  }));

test("the keyboard alone filters the table, opens a kernel and comes back", () =>
  inReport(browser, whole, async (tab) => {
    await names(tab);
    await tab.keyboard.type("/ GFX1030  Midd");
    for (const key of ["Enter", "ArrowDown", "Enter"]) await tab.keyboard.press(key);
    await tab.getByRole("heading", { name: "middle" }).waitFor();
    await tab.keyboard.press("o");
    assert.deepEqual(await names(tab), ["middle"]);
  }));

test("odd names and source text are shown as they are, also through a link", () =>
  inReport(browser, whole, async (tab) => {
    await rowsIn(tab, "Kernels").filter({ hasText: "onerror" }).click();
    await tab.waitForURL(/kernel=/);
    await tab.reload();
    assert.equal(await tab.locator("h1 .name").innerText(), ODD_NAME);
    const line = rowsIn(tab, "Source").filter({ hasText: "bold" }).locator(".text");
    assert.equal(await line.innerText(), ODD_LINE);
    await tab.getByRole("tab", { name: "Graph" }).click();
    assert.ok((await tab.locator(".graph title").textContent())?.includes(ODD_NAME));
    assert.equal(await tab.locator("img").count(), 0);
  }));

test("characters that hide or turn text are spelt out", () => {
  const name = "left\u202eright\x1b[2J";
  const file = compile("turned", `kernel void ${standIn(name)}(global int *p) { *p = 1; }`, name);
  return inReport(browser, report(file), async (tab) => {
    assert.equal(await tab.locator("h1 .name").innerText(), String.raw`left\u{202e}right\u{1b}[2J`);
  });
});

test("a finding leads to its instruction and its line", () =>
  inReport(browser, whole, async (tab) => {
    await tab.getByRole("tab", { name: "Findings" }).click();
    await tab.getByText("It does not check hazards on gfx1030").waitFor();
    await tab.getByRole("link", { name: "early", exact: true }).click();
    assert.match(
      await (await chosenRow(tab, "Assembly")).innerText(),
      /v_add_nc_u32.*missing_wait/s,
    );
    assert.match(await (await chosenRow(tab, "Source")).innerText(), /value \+ 1/);
  }));

test("with few pages, the table has all and says which have one", async () => {
  await inReport(browser, report(build, "--pages", "2"), async (tab) => {
    assert.equal((await names(tab)).length, 5);
    await tab.getByText("has the code of 2: the most notable").waitFor();
    await tab.getByLabel("Only those with code").check();
    assert.deepEqual(await names(tab), ["heavy", "early"]);
  });
  await inReport(browser, report(build, "--kernel", "light"), async (tab) => {
    await tab.getByText("has the code of 1: those chosen with --kernel").waitFor();
    await openKernel(tab, "heavy");
    await tab.getByText("doesn't have this kernel's code").waitFor();
  });
});

test("--against shows what changed", () => {
  const old = compile("old", sourceText(40).replaceAll("light", "gone"));
  return inReport(browser, report(build, "--against", old), async (tab) => {
    assert.deepEqual((await names(tab, "Changes")).toSorted(), ["gone", "heavy", "light"]);
    const [before, now] = [old, build].map((file) => recordedSpills(file).get("heavy"));
    await rowsIn(tab, "Changes").first().getByText(`${before} → ${now}`).click();
    await tab.getByRole("row", { name: `VGPR spills ${before} ${now}` }).waitFor();
    await tab.getByRole("tab", { name: "Diff" }).click();
    await rowsIn(tab, "Changed instructions").filter({ hasText: /^\+/ }).first().waitFor();
  });
});

test("targets filter the table, and each has its size", () =>
  inReport(browser, report(join(ROOT, "samples/saxpy.hipfb")), async (tab) => {
    await tab.getByRole("combobox", { name: "Target" }).selectOption("gfx90a");
    assert.equal((await names(tab)).length, 4);
    await tab.getByRole("tab", { name: "Sizes" }).click();
    await tab.locator(".card", { hasText: "by target" }).getByText("gfx90a").waitFor();
  }));

test("the reader is told of damage, and of code that is not read", async () => {
  const bytes = readFileSync(join(ROOT, "samples/saxpy.hipfb"));
  const sectionTableOffset = bytes.indexOf("\x7fELF") + 40;
  writeFileSync(
    join(folder, "damaged"),
    bytes.fill(0x7f, sectionTableOffset, sectionTableOffset + 4),
  );
  assert.throws(() => gpuobj("report", "damaged", "-o", "damaged.html"), { status: 2 });
  await inReport(browser, join(folder, "damaged.html"), async (tab) => {
    await tab.getByText("Part of the input could not be read").waitFor();
  });
  await inReport(browser, report(join(ROOT, "tests/samples/intel/call.zebin")), async (tab) => {
    await tab.getByRole("tab", { name: "Findings" }).click();
    await tab.getByText("lint reads only AMD code").waitFor();
    await tab.getByRole("tab", { name: "Kernels" }).click();
    await openKernel(tab, "caller");
    await tab.getByText("the code of AMD kernels only").waitFor();
  });
});
