// Says which of some exports an installed package lacks: `node --input-type=module - QUESTION ANSWER`, in its folder.
// It runs in the sandbox. An export of a module that does not load is in neither list of the answer.
import { readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";

const [question, answer] = process.argv.slice(2);
const require = createRequire(`${process.cwd()}/`);

// A package may offer one thing to `import` and another to `require`.
async function forms(module) {
  const loaded = await Promise.allSettled([import(module), (async () => require(module))()]);
  return loaded.flatMap(({ value }) => [value, value?.default]).filter((form) => form === Object(form));
}

// A function that only throws is how some packages say what has replaced it.
function onlyThrows(value) {
  return typeof value === "function" && /^(?!class)[^{]*\{\s*throw [^;{}]*;?\s*\}$/.test(Function.prototype.toString.call(value));
}

const found = { present: [], absent: [] };
for (const wanted of JSON.parse(readFileSync(question, "utf8"))) {
  const owners = await forms(wanted.module);
  try {
    const isThere = owners.some((owner) => wanted.name in owner && !onlyThrows(owner[wanted.name]));
    if (owners.length) found[isThere ? "present" : "absent"].push(wanted);
  } catch {
    // A getter threw, so nothing is known.
  }
}
writeFileSync(answer, JSON.stringify(found));
process.exit();
