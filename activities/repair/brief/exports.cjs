// Loads an npm package and writes down what it exports: `node - FOLDER REPORT`. It runs in the sandbox.
const fs = require("node:fs");
const path = require("node:path");
const { createRequire } = require("node:module");
const { pathToFileURL } = require("node:url");

const [folder, report] = process.argv.slice(2);
const manifestPath = path.join(folder, "package.json");
const manifest = JSON.parse(fs.readFileSync(manifestPath, "utf8"));

function kindOf(value) {
  if (typeof value !== "function") return Array.isArray(value) ? "an array" : `of type ${typeof value}`;
  const source = Function.prototype.toString.call(value);
  // A function that only throws is how some packages say what has replaced it.
  if (/^[^{]*\{\s*throw /.test(source)) {
    try {
      value();
    } catch (error) {
      return `a function that only throws: ${String(error.message).slice(0, 300)}`;
    }
  }
  return source.startsWith("class") ? "a class" : "a function";
}

// With the methods of its class, if it is an instance of one.
function namesOf(value) {
  if (Object(value) !== value) return [];
  const prototype = Object.getPrototypeOf(value);
  const isInstance = prototype && ![Object.prototype, Function.prototype, Array.prototype].includes(prototype);
  const methods = isInstance && typeof value === "object" ? Object.getOwnPropertyNames(prototype) : [];
  return [...Object.keys(value), ...methods.filter((name) => name !== "constructor")].slice(0, 5000);
}

function exportsOf(loaded) {
  const found = { "": kindOf(loaded) };
  // `import x from` gives the default export, so its members are used as the module's own are.
  const owners = new Map(namesOf(loaded.default).map((name) => [name, loaded.default]));
  for (const name of namesOf(loaded)) owners.set(name, loaded);
  for (const [name, owner] of owners) {
    try {
      found[name] = kindOf(owner[name]);
    } catch (error) {
      found[name] = `a property that throws: ${String(error.message).slice(0, 300)}`;
    }
  }
  return found;
}

let loadsWith;

async function load() {
  try {
    loadsWith = "require";
    return createRequire(manifestPath)(manifest.exports ? manifest.name : folder);
  } catch {
    loadsWith = "import only";
    // Only an importer beside the package resolves its name as the repository's own code would.
    const importer = path.join(folder, `.regreen-${process.pid}.mjs`);
    fs.writeFileSync(importer, `export default await import(${JSON.stringify(manifest.name)});`);
    try {
      return (await import(pathToFileURL(importer))).default;
    } finally {
      fs.rmSync(importer);
    }
  }
}

function write(exported) {
  const { exports: map, engines, peerDependencies } = manifest;
  const paths = map && Object.keys(map).filter((key) => key.startsWith("."));
  const entryPoints = JSON.stringify({ loadsWith, paths, engines, peerDependencies }).slice(0, 600);
  fs.writeFileSync(report, JSON.stringify({ exports: exported, entry_points: entryPoints }));
}

load()
  .then((loaded) => write(exportsOf(loaded)))
  .catch((error) => {
    loadsWith = `an error: ${String(error.message).slice(0, 200)}`;
    write({});
  })
  .finally(() => process.exit());
