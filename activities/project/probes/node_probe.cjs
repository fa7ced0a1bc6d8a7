// Node loads this into every process of a check (NODE_OPTIONS). It has Jest and Vitest write their JSON reports, and
// writes down what Mocha and tape report, however the project's scripts start them. It also notes any assertion of
// Node's own that was replaced.
"use strict";
const assert = require("assert");
const EventEmitter = require("events");
const fs = require("fs");
const Module = require("module");
const path = require("path");

const folder = process.env.REGREEN_REPORTS;
const report = folder && path.join(folder, `${process.pid}-${process.hrtime().join("")}.json`);
const tests = [];

function begin() {
  delete process.env.REGREEN_REPORTS; // a test may run tests of its own, and those are not the suite's
}

// Ours must be the first listener: tape's ends the process at once.
function reportOnExit() {
  const originals = [assert, assert.strict].map((owner) => [owner, { ...owner }]);
  process.on("exit", () => {
    const names = originals.flatMap(([owner, was]) => Object.keys(was).filter((name) => owner[name] !== was[name]));
    const altered = names.map((name) => `assert.${name}`);
    if (tests.length || altered.length) fs.writeFileSync(`${report}.probe.json`, JSON.stringify({ tests, altered }));
  });
}

function listen(prototype, listener) {
  const emit = prototype.emit;
  prototype.emit = function (event, detail) {
    listener(this, event, detail);
    return emit.apply(this, arguments);
  };
}

function watchMocha() {
  const statuses = { pass: "passed", fail: "failed", pending: "skipped" };
  let outermost;
  listen(EventEmitter.prototype, (runner, event, test) => {
    if (event === "start" && !outermost && runner.suite) {
      outermost = runner;
      begin();
    }
    if (runner !== outermost || !statuses[event]) return;
    const titles = test.titlePath ? test.titlePath() : [test.fullTitle()];
    tests.push([[test.file, ...titles].filter(Boolean).join("::"), statuses[event]]);
  });
}

// tape has no result for a test, only for each assertion, so those count as its cases.
function watchTape(Test) {
  listen(Test.prototype, (test, event, result) => {
    if (event === "prerun") begin();
    if (event !== "result" || typeof result !== "object") return;
    const status = result.skip || result.todo ? "skipped" : result.ok ? "passed" : "failed";
    tests.push([`${test.name}[${result.name}]`, status]);
  });
}

function addOptions(...options) {
  const namesAReport = (word, previous) => /^--outputFile/.test(word) || /^--outputFile[\w.]*$/.test(previous);
  process.argv = process.argv.filter((word, at, all) => !namesAReport(word, all[at - 1]));
  const end = process.argv.indexOf("--");
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...options);
  begin();
}

function askJest() {
  addOptions("--json", `--outputFile=${report}`);
}

function askVitest() {
  addOptions("--reporter=default", "--reporter=json", `--outputFile.json=${report}`);
}

if (folder && require("worker_threads").isMainThread) {
  reportOnExit();
  const main = process.argv[1] || "";
  if (/\/jest(\.js)?$|\/react-scripts\/scripts\/test\.js$/.test(main)) askJest();
  else if (/\/vitest(\.mjs)?$/.test(main)) askVitest();
  else if (/\/_?mocha(\.js)?$|\/mocha\/lib\/cli\/cli\.c?js$/.test(main)) watchMocha();

  const load = Module.prototype.load;
  Module.prototype.load = function (file) {
    const loaded = load.apply(this, arguments);
    if (/\/node_modules\/tape\/lib\/test\.js$/.test(file)) watchTape(this.exports);
    return loaded;
  };
}
