// Prints how long a report takes to open and to scroll: node measure.js [REPORT.html [ROUTE]]
// Without a report, it makes one of a kernel with 30,000 instructions.

import { statSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { LAPTOP, launch } from "./browser.js";
import { longKernel, report } from "./builds.js";

const ROUNDS = 5;
const FRAMES = 120;
const PIXELS_PER_FRAME = 100;

const [file, route = ""] = process.argv[2]
  ? process.argv.slice(2)
  : [report(longKernel(30_000)), "kernel=long"];
const median = (/** @type {number[]} */ times) =>
  times.toSorted((a, b) => a - b)[times.length >> 1].toFixed(1);

/** Runs in the page. @type {(limits: number[]) => Promise<{ opened: number, frames: number[] }>} */
async function openAndScroll([frameCount, pixels]) {
  const frame = () => new Promise(requestAnimationFrame);
  const rows = () => document.querySelector(":is(.assembly, .table) .rows > *");
  while (!rows()) await frame();
  await frame();
  const opened = performance.now();
  const frames = [];
  while (frames.length < frameCount) {
    const start = performance.now();
    rows()?.closest(".list")?.scrollBy(0, pixels);
    await frame();
    frames.push(performance.now() - start);
  }
  return { opened, frames };
}

const browser = await launch();
const rounds = [];
while (rounds.length < ROUNDS) {
  const tab = await browser.newPage({ viewport: LAPTOP });
  await tab.goto(`${pathToFileURL(file)}#${route}`, { waitUntil: "commit" });
  rounds.push(await tab.evaluate(openAndScroll, [FRAMES, PIXELS_PER_FRAME]));
  await tab.close();
}
await browser.close();
console.log(`${(statSync(file).size / 1e6).toFixed(2)} MB`);
console.log(`${median(rounds.map((round) => round.opened))} ms from navigation to the first rows`);
console.log(`${median(rounds.flatMap((round) => round.frames))} ms for a frame while scrolling`);
