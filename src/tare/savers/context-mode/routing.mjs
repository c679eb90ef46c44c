// Answers, as an MCP server, what context-mode's hooks would do with a call. It runs no call.
// Their own script takes a third of a second for each, so this keeps its routing module loaded.
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";

const { routePreToolUse } = await import(pathToFileURL(process.argv[2]));

const METHODS = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: "routing", version: "1" },
  }),
  "tools/list": () => ({ tools: [{ name: "route", inputSchema: { type: "object" } }] }),
  "tools/call": (params) => {
    const { tool, input, subagent } = JSON.parse(params.arguments.call);
    // As in its pretooluse.mjs, which redirects nothing in a subagent.
    const options = { mcpToolsAvailable: !subagent };
    const decision = routePreToolUse(tool, input, process.cwd(), "claude-code", "replay", options);
    return { content: [{ type: "text", text: decision?.action ?? "allow" }] };
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) continue;
  const answer = METHODS[method]
    ? { result: METHODS[method](params) }
    : { error: { code: -32601, message: "no such method" } };
  console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
}
