import { anthropic } from "@ai-sdk/anthropic";
import { openai } from "@ai-sdk/openai";
import { stepCountIs, streamText, tool } from "ai";
import { z } from "zod";

const get_weather = tool({
  description: "Get the weather in a city.",
  inputSchema: z.object({ city: z.string() }),
  execute: async ({ city }) => `It is sunny in ${city}.`,
});

for (const model of [anthropic("claude-sonnet-4-5"), openai("gpt-4o")]) {
  const result = streamText({
    model,
    system: "Be brief.",
    prompt: "How is the weather in Lyon?",
    tools: { get_weather },
    stopWhen: stepCountIs(5),
  });
  for await (const text of result.textStream) console.log(text);
}
