// The Node floor: a plain loop over Anthropic's message format.
const { TARE_SYSTEM: system, TARE_TASK: task } = process.env;

export function stub_model(script) {
  return async (messages, tools) => {
    const prompt = [{ role: "system", content: system }, ...messages];
    const { call, text } = await script.reply(prompt, tools);
    if (call) return [{ type: "tool_use", id: call.id, name: call.name, input: call.arguments }];
    return [{ type: "text", text }];
  };
}

export function client_model({ url, api_key, model, max_tokens, temperature }) {
  const headers = {
    "content-type": "application/json",
    "anthropic-version": "2023-06-01",
    "x-api-key": api_key,
  };
  return async (messages, tools, onChunk) => {
    const request = { model, max_tokens, temperature, system, messages, tools };
    const body = JSON.stringify(onChunk ? { ...request, stream: true } : request);
    const response = await fetch(`${url}/v1/messages`, { method: "POST", headers, body });
    if (!response.ok) throw new Error(`HTTP ${response.status}: ${await response.text()}`);
    return onChunk ? readStream(response.body, onChunk) : (await response.json()).content;
  };
}

async function readStream(body, onChunk) {
  const content = [];
  const decoder = new TextDecoder();
  let [rest, input] = ["", ""];
  for await (const bytes of body) {
    const lines = (rest + decoder.decode(bytes, { stream: true })).split("\n");
    rest = lines.pop();
    for (const line of lines.filter((line) => line.startsWith("data:"))) {
      const { type, content_block, delta } = JSON.parse(line.slice(5));
      input += delta?.partial_json ?? "";
      if (content_block) content.push(content_block);
      else if (delta?.text) {
        content.at(-1).text += delta.text;
        onChunk(delta.text);
      } else if (type === "content_block_stop" && input) {
        [content.at(-1).input, input] = [JSON.parse(input), ""];
      }
    }
  }
  return content;
}

export const build_streaming = (model, tools, onChunk) =>
  build((messages, schemas) => model(messages, schemas, onChunk), tools);

export function build(model, tools) {
  const functions = new Map(tools.map((tool) => [tool.name, tool.function]));
  const schemas = tools.map(({ name, description, parameters }) => ({
    name,
    description,
    input_schema: parameters,
  }));

  return async () => {
    const messages = [{ role: "user", content: task }];
    for (;;) {
      const content = await model(messages, schemas);
      const results = content
        .filter((block) => block.type === "tool_use")
        .map(({ id, name, input }) => ({
          type: "tool_result",
          tool_use_id: id,
          content: functions.get(name)(input),
        }));
      if (results.length === 0) return;
      messages.push({ role: "assistant", content }, { role: "user", content: results });
    }
  };
}
