// Runs inside a Node worker, loaded first by `--import`. probe.py is its twin.
import { Session } from "node:inspector/promises";
import { isMainThread } from "node:worker_threads";

const session = new Session();
if (isMainThread) {
  session.connect();
  await session.post("Profiler.enable");
  await session.post("Profiler.start");
}

// The samples so far, and the address and length of each ES module that was loaded.
export async function cold_start() {
  const { profile } = await session.post("Profiler.stop");
  const modules = [];
  session.on("Debugger.scriptParsed", ({ params }) => {
    if (params.isModule) modules.push([params.url, params.length]);
  });
  await session.post("Debugger.enable"); // announces every script that exists
  await session.post("Debugger.disable");
  return { profile, modules };
}

export async function turns(harness, ...burst) {
  await session.post("Profiler.start");
  const record = await harness.burst(...burst);
  const { profile } = await session.post("Profiler.stop");
  return { burst: record, profile };
}
