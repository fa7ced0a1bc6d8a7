// Holds srt and its network proxy open for one job, so that Node's start-up is paid once and not for every command.
// Reads JSON lines: srt's settings, then {command, filesystem} for each command. Answers each with one line.
import { mkdtempSync, rmSync } from "node:fs";
import { Socket } from "node:net";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";

// The proxy's socket lies here, and a socket's path must be short.
process.env.TMPDIR = mkdtempSync("/tmp/regreen-srt-");
process.on("exit", () => rmSync(process.env.TMPDIR, { recursive: true, force: true }));

// When a server closes, srt's proxy destroys the client's socket unflushed, and a slow reader loses the end.
const destroy = Socket.prototype.destroy;
Socket.prototype.destroy = function (error, ...rest) {
  const isFlushing = !error && this.writableEnded && this.writableLength > 0;
  return isFlushing ? this.once("finish", () => destroy.call(this)) : destroy.call(this, error, ...rest);
};

const { SandboxManager, SandboxRuntimeConfigSchema } = await import(pathToFileURL(`${process.argv[2]}/dist/index.js`));

// srt drops a key that it does not know, and with it the rule that the operator meant.
function dropped(given, kept, prefix = "") {
  return Object.entries(given).flatMap(([key, value]) => {
    if (!(key in kept)) return [`${prefix}${key} is not a setting of srt`];
    return value && typeof value === "object" ? dropped(value, kept[key], `${prefix}${key}.`) : [];
  });
}

async function start(settings) {
  const { data, error } = SandboxRuntimeConfigSchema.safeParse(settings);
  const invalid = error?.issues.map((issue) => `${issue.path.join(".")}: ${issue.message}`) ?? dropped(settings, data);
  if (invalid.length) return { invalid };
  await SandboxManager.initialize(data);
  return {};
}

async function wrap({ command, filesystem }) {
  filesystem.allowRead.push(process.env.TMPDIR);
  return { wrapped: await SandboxManager.wrapWithSandbox(command, undefined, { filesystem }) };
}

let answer = start;
for await (const line of createInterface({ input: process.stdin })) {
  console.log(JSON.stringify(await answer(JSON.parse(line)).catch((error) => ({ error: error.message }))));
  answer = wrap;
}
// Standard input closes when the job ends or the worker dies.
process.exit();
