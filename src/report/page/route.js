import { html } from "./dom.js";

// What is shown is in the address, after the `#`, so that a link reopens it and Back returns to it.

/** Browsers refuse to rewrite the address as often as a held key repeats. */
const REWRITE_DELAY_MS = 100;

/** @type {Route | undefined} */
let unwritten;
/** @type {(route: Route) => void} */
let showRoute = () => {};

/** @param {Route} route */
function hashOf(route) {
  const fields = Object.entries(route).filter(([, value]) => value !== undefined);
  return `#${new URLSearchParams(fields)}`;
}

/** @type {(hash: string) => Route} */
const routeOf = (hash) => Object.fromEntries(new URLSearchParams(hash.slice(1)));

/** @type {(route: Route, how: "pushState" | "replaceState") => void} */
function writeAddress(route, how) {
  try {
    history[how](null, "", hashOf(route));
  } catch {
    // A page that is shown inside another, as in a notebook, may have no address of its own.
  }
}

function flushAddress() {
  if (unwritten) writeAddress(unwritten, "replaceState");
  unwritten = undefined;
}

/** Notes what is shown now. Back undoes a jump. @type {(route: Route, isJump: boolean) => void} */
export function record(route, isJump) {
  if (isJump) {
    flushAddress();
    writeAddress(route, "pushState");
    return;
  }
  if (!unwritten) setTimeout(flushAddress, REWRITE_DELAY_MS);
  unwritten = route;
}

/** @param {Route} route */
export function go(route) {
  record(route, true);
  showRoute(route);
}

/** Shows the present route, and each later one. @param {(route: Route) => void} show */
export function followRoutes(show) {
  showRoute = show;
  addEventListener("popstate", () => {
    unwritten = undefined;
    show(routeOf(location.hash));
  });
  show(routeOf(location.hash));
}

/** @type {(route: Route, attributes: Attributes, ...children: Child[]) => HTMLAnchorElement} */
export function link(route, attributes, ...children) {
  const element = html("a", { href: hashOf(route), ...attributes }, ...children);
  element.addEventListener("click", (event) => {
    event.stopPropagation();
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(route);
  });
  return element;
}

/** A link names a kernel, and so holds in a report on the next build. @type {(kernel: Kernel) => Route} */
export const routeTo = ({ name, target, copy }) => ({
  kernel: name,
  target,
  copy: copy > 0 ? String(copy) : undefined,
});

/** @type {(route: Route, kernel: Kernel) => boolean} */
export const leadsTo = (route, { name, target, copy }) =>
  name === route.kernel && (route.target ?? target) === target && copy === Number(route.copy ?? 0);
