// Node's `fetch` ignores the proxy variables, and the sandbox has no other way out. Node loads this into every process.
// NODE_USE_ENV_PROXY would do only from Node 22.21 on, and also rewrites the `http` requests that tests intercept.
"use strict";
const slot = Symbol.for("undici.globalDispatcher.1"); // where `fetch` looks before Node 26, and a mock puts its own
const major = parseInt(process.versions.node, 10);

function useUndici(folder) {
  delete globalThis[slot];
  const undici = require(folder);
  const emitWarning = process.emitWarning;
  process.emitWarning = () => {}; // that the agent is experimental
  undici.setGlobalDispatcher(new undici.EnvHttpProxyAgent());
  process.emitWarning = emitWarning;
  return globalThis[slot];
}

if (major >= 26) {
  const [http, https] = [require("http"), require("https")];
  const agents = [http.globalAgent, https.globalAgent];
  http.setGlobalProxyFromEnv();
  [http.globalAgent, https.globalAgent] = agents;
} else if (major >= 18 && process.env.REGREEN_UNDICI && !(slot in globalThis)) {
  const folder = process.env.REGREEN_UNDICI;
  Object.defineProperty(globalThis, slot, { configurable: true, get: () => useUndici(folder) }); // most never fetch
}
