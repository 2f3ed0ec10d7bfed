// Opening a report in Debian's Chromium, and reading it as a user does.

import assert from "node:assert/strict";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

/** @typedef {import("playwright-core").Page} Tab */

export const LAPTOP = { width: 1366, height: 680 };

export const launch = () =>
  chromium.launch({ executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium-headless-shell" });

/**
 * Does a job in a report, which must write nothing to the console and request nothing but itself.
 * @param {import("playwright-core").Browser} browser
 * @param {string} file
 * @param {(tab: Tab) => Promise<void>} job
 */
export async function inReport(browser, file, job) {
  const context = await browser.newContext({ viewport: LAPTOP, offline: true });
  const address = pathToFileURL(file).href;
  /** @type {string[]} */
  const faults = [];
  context.setDefaultTimeout(20_000);
  context.on("console", (message) => faults.push(message.text()));
  context.on("weberror", (error) => faults.push(String(error.error().stack)));
  context.on("request", (request) => {
    if (request.url().split("#")[0] !== address) faults.push(`requested ${request.url()}`);
  });
  try {
    const tab = await context.newPage();
    await tab.goto(address);
    await job(tab);
  } finally {
    await context.close();
    assert.deepEqual(faults, []);
  }
}

/** The rows of a table or a listing that exist now. @type {(tab: Tab, name: string) => import("playwright-core").Locator} */
export const rowsIn = (tab, name) => tab.locator(`[role=grid][aria-label='${name}'] .rows > *`);

/** The row under a list's cursor, which must be in view. @type {(tab: Tab, name: string) => Promise<import("playwright-core").Locator>} */
export async function chosenRow(tab, name) {
  const row = rowsIn(tab, name).and(tab.locator("[aria-selected=true]"));
  const [box, list] = [
    await row.boundingBox(),
    await tab.getByRole("grid", { name }).boundingBox(),
  ];
  assert.ok(box && list && box.y >= list.y && box.y + box.height <= list.y + list.height + 1);
  return row;
}

/** @type {(tab: Tab) => Promise<number>} */
export const chosenAddress = async (tab) =>
  Number(await (await chosenRow(tab, "Assembly")).locator(".address").textContent());

/** @type {(tab: Tab, name: string) => Promise<void>} */
export async function openKernel(tab, name) {
  await rowsIn(tab, "Kernels").getByRole("link", { name, exact: true }).click();
  await tab.getByRole("region", { name: "Resources" }).waitFor();
}
