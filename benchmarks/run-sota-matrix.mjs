#!/usr/bin/env node
// Modes A and W, and B too with --live. Other flags go on to `tare frameworks`.
// The result goes to benchmarks/results/. It then replaces the published matrix only if it holds
// all that that one does, for which it needs: --all --stream --load 200 --faults
import { existsSync } from "node:fs";
import { inRepository, runTare } from "./shared/tare.mjs";

const flags = process.argv.slice(2).map((flag) => (flag === "--live" ? "--mode=B" : flag));
const stamp = new Date().toISOString().replaceAll(/[:.]/g, "-");
const result = inRepository(`benchmarks/results/sota-matrix-${stamp}.json`);
const status = runTare("frameworks", "--mode=A", "--mode=W", "--out", result, ...flags);

// There is no such file if the flags were wrong, or had an --out of their own.
if (!existsSync(result)) process.exit(status);
const script = inRepository("benchmarks/scripts/publish_matrix.py");
const published = inRepository("docs/benchmarks/sota-matrix.json");
const publishing = runTare("--python", "-P", script, result, published);
process.exit(status || publishing);
