import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";

export const inRepository = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

// Runs the launcher, and returns its exit status.
export function runTare(...args) {
  // Ctrl-C reaches tare too, which needs a moment to save its rounds and end its workers.
  process.on("SIGINT", () => {});
  const { status, error } = spawnSync(inRepository("tare"), args, { stdio: "inherit" });
  if (error) throw error;
  return status ?? 1;
}

// Runs the launcher, and ends with its exit status.
export const tare = (...args) => process.exit(runTare(...args));
