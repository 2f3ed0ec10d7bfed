# shellcheck shell=bash
# The browser that tests the report, and the Node.js programs that drive it and check its script.
debian chromium-headless-shell fonts-dejavu-core
input node conda_prefix nodejs=22.22.3

# npm_packages FOLDER: installs what the lock file pins.
npm_packages() {
  cp tests/report/package.json tests/report/package-lock.json "$1"
  PATH=${inputs:?}/node/bin:$PATH npm ci --prefix "$1" --ignore-scripts --no-audit --no-fund --loglevel error >/dev/null
}
input report-tools npm_packages
ln -sfn "$(realpath "$inputs")/report-tools/node_modules" tests/report/node_modules
