// ruflo's model-and-tool loop, `runGaiaAgent`, with its tools in ruflo's MCP tool registry.
import { createRequire } from "node:module";
import { runGaiaAgent } from "@claude-flow/cli/dist/src/benchmarks/gaia-agent.js";

// Later releases bundle the registry's package, so it is looked for from ruflo's own folder.
const ruflo = createRequire(import.meta.resolve("@claude-flow/cli"));
const { createToolRegistry } = await import(ruflo.resolve("@claude-flow/mcp"));

const question = { task_id: "bench", question: process.env.TARE_TASK };
const logger = { debug() {}, info() {}, warn: console.warn, error: console.error };
const usage = { input_tokens: 0, output_tokens: 0 };
const limits = process.env.TARE_DEFAULTS
  ? {}
  : { maxTurns: Infinity, enableConvergence: false, planningInterval: 0 };

// The loop has no model class: it posts to a fixed address. So a model stands in `fetch`,
// and the key on a request tells which agent sent it.
const realFetch = globalThis.fetch;
const scripts = new Map();

async function scriptedFetch(_address, { headers, body }) {
  const { call, text } = await scripts.get(headers["x-api-key"]).reply_serialised(body);
  const block = call
    ? { type: "tool_use", id: call.id, name: call.name, input: call.arguments }
    : { type: "text", text };
  const message = { content: [block], stop_reason: call ? "tool_use" : "end_turn", usage };
  return { ok: true, json: async () => message };
}

export function stub_model(script) {
  const apiKey = `stub-${scripts.size}`;
  scripts.set(apiKey, script);
  globalThis.fetch = scriptedFetch;
  return { apiKey };
}

export function client_model({ url, api_key, model, max_tokens }) {
  globalThis.fetch = (_address, request) => realFetch(`${url}/v1/messages`, request);
  return { apiKey: api_key, model, maxTokensPerTurn: max_tokens };
}

export function build(model, tools) {
  const registry = createToolRegistry(logger);
  const catalogue = tools.map(({ name, description, parameters, function: handler }) => {
    registry.register({ name, description, inputSchema: parameters, handler });
    return {
      name,
      definition: { name, description, input_schema: parameters },
      execute: async (input) => (await registry.execute(name, input)).content[0].text,
    };
  });

  return async () => {
    const { error } = await runGaiaAgent(question, { ...model, ...limits, catalogue });
    if (error) throw new Error(error);
  };
}
