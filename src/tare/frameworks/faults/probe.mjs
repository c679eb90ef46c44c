// Runs inside a Node worker. probe.py is its twin.

// Builds an agent, runs one conversation, and says how it ended.
export async function converse(harness, endpoint, specs, toolRaises) {
  let calls = 0;
  const tools = specs.map((spec) => ({
    ...spec,
    function: ({ input }) => {
      calls += 1;
      if (toolRaises) throw new Error("the tool failed");
      return input;
    },
  }));
  const run = await harness.adapter.build(await harness.adapter.client_model(endpoint), tools);
  try {
    await run();
  } catch (error) {
    return { error: String(error?.name ?? typeof error).toWellFormed(), tool_calls: calls };
  }
  return { error: null, tool_calls: calls };
}
