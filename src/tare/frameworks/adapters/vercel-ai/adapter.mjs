// The Vercel AI SDK: a `ToolLoopAgent` with tools from their JSON schemas.
import { ToolLoopAgent, jsonSchema, tool } from "ai";

const { TARE_SYSTEM: instructions, TARE_TASK: prompt } = process.env;
const limits = process.env.TARE_DEFAULTS ? {} : { stopWhen: () => false };
const cache = process.env.TARE_CACHE
  ? { providerOptions: { anthropic: { cacheControl: { type: "ephemeral" } } } }
  : {};

function block({ type, toolCallId: id, toolName: name, input, output, text }) {
  if (type === "tool-call") return { type: "tool_use", id, name, input };
  if (type === "tool-result") return { type: "tool_result", tool_use_id: id, content: output.value };
  return { type, text };
}

export function stub_model(script) {
  async function doGenerate({ prompt: messages, tools }) {
    const { call, text } = await script.reply(
      messages.map(({ role, content }) => ({
        role: role === "tool" ? "user" : role,
        content: role === "system" ? content : content.map(block),
      })),
      tools.map((x) => ({ name: x.name, description: x.description, input_schema: x.inputSchema })),
    );
    const input = call && JSON.stringify(call.arguments);
    const part = call
      ? { type: "tool-call", toolCallId: call.id, toolName: call.name, input }
      : { type: "text", text };
    return {
      content: [part],
      finishReason: { unified: call ? "tool-calls" : "stop" },
      usage: { inputTokens: { total: 1 }, outputTokens: { total: 1 } },
      warnings: [],
    };
  }
  const identity = { specificationVersion: "v4", provider: "anthropic", modelId: "claude-haiku-4-5" };
  return { model: { ...identity, supportedUrls: {}, doGenerate } };
}

export async function client_model({ url, api_key, model, max_tokens, temperature }) {
  const { createAnthropic } = await import("@ai-sdk/anthropic");
  const anthropic = createAnthropic({ baseURL: `${url}/v1`, apiKey: api_key });
  return { model: anthropic(model), maxOutputTokens: max_tokens, temperature };
}

function agentOf(settings, tools) {
  const entries = tools.map(({ name, description, parameters, function: execute }) => [
    name,
    tool({ description, inputSchema: jsonSchema(parameters), execute }),
  ]);
  const options = { ...settings, ...limits, ...cache };
  return new ToolLoopAgent({ ...options, instructions, tools: Object.fromEntries(entries) });
}

export function build(settings, tools) {
  const agent = agentOf(settings, tools);
  return () => agent.generate({ prompt });
}

export function build_streaming(settings, tools, onChunk) {
  const agent = agentOf(settings, tools);
  return async () => {
    for await (const text of (await agent.stream({ prompt })).textStream) onChunk(text);
  };
}
