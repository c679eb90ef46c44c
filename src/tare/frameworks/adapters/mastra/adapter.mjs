// Mastra: an `Agent` with tools from `createTool`.
import { Agent } from "@mastra/core/agent";
import { createTool } from "@mastra/core/tools";

const { TARE_SYSTEM: instructions, TARE_TASK: task } = process.env;
const limits = process.env.TARE_DEFAULTS ? {} : { stopWhen: () => false };
const cache = process.env.TARE_CACHE
  ? { providerOptions: { anthropic: { cacheControl: { type: "ephemeral" } } } }
  : {};

function block(part) {
  const { type, toolCallId, toolName, input, output, text } = part;
  if (type === "tool-call") return { type: "tool_use", id: toolCallId, name: toolName, input };
  if (type === "tool-result") {
    return { type: "tool_result", tool_use_id: toolCallId, content: output.value };
  }
  return { type, text };
}

// A language model in the AI SDK's shape, which is what Mastra's own clients are.
export function stub_model(script) {
  async function doGenerate({ prompt, tools }) {
    const { call, text } = await script.reply(
      prompt.map(({ role, content }) => ({
        role: role === "tool" ? "user" : role,
        content: role === "system" ? content : content.map(block),
      })),
      tools.map(({ name, description, inputSchema }) => ({
        name,
        description,
        input_schema: inputSchema,
      })),
    );
    const part = call
      ? {
          type: "tool-call",
          toolCallId: call.id,
          toolName: call.name,
          input: JSON.stringify(call.arguments),
        }
      : { type: "text", text };
    const usage = { inputTokens: 1, outputTokens: 1, totalTokens: 2 };
    return { content: [part], finishReason: call ? "tool-calls" : "stop", usage, warnings: [] };
  }
  const identity = { specificationVersion: "v2", provider: "anthropic", modelId: "claude-haiku-4-5" };
  return { model: { ...identity, supportedUrls: {}, doGenerate } };
}

export function client_model({ url, api_key, model, max_tokens, temperature }) {
  // Given a `url`, the model router would speak OpenAI's API instead.
  process.env.ANTHROPIC_BASE_URL = `${url}/v1`;
  return {
    model: { id: `anthropic/${model}`, apiKey: api_key },
    modelSettings: { maxOutputTokens: max_tokens, temperature },
  };
}

function agentOf(model, tools) {
  const entries = tools.map(({ name, description, parameters, function: body }) => {
    // The AI SDK's form of a schema. Given a bare one, Mastra compiles a validator in the first run.
    const inputSchema = { _type: undefined, jsonSchema: parameters };
    return [name, createTool({ id: name, description, inputSchema, execute: async (x) => body(x) })];
  });
  const identity = { id: "bench", name: "bench" };
  return new Agent({ ...identity, instructions, model, tools: Object.fromEntries(entries) });
}

export function build({ model, modelSettings }, tools) {
  const agent = agentOf(model, tools);
  return async () => {
    const { error } = await agent.generate(task, { modelSettings, ...limits, ...cache });
    if (error) throw error;
  };
}

export function build_streaming({ model, modelSettings }, tools, onChunk) {
  const agent = agentOf(model, tools);
  return async () => {
    const output = await agent.stream(task, { modelSettings, ...limits, ...cache });
    for await (const text of output.textStream) onChunk(text);
    if (output.error) throw output.error;
  };
}
