// Runs inside the measured process: `worker.mjs FD SETTINGS`. It only times and records.
// worker.py is its twin, and `tare.frameworks.workers` is the other end of the pipe.
import { existsSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { Socket } from "node:net";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";

const settings = JSON.parse(readFileSync(process.argv[3], "utf8"));
const LEAD_SECONDS = 0.05; // to start a load's tasks before the first is due
const now = () => performance.now() / 1000;
const cpuSeconds = () => Object.values(process.cpuUsage()).reduce((a, b) => a + b) / 1e6;

// With NODE_USE_ENV_PROXY, Node loads its HTTP client at launch, which would be charged to the
// framework. So only children get that switch, and here the proxy is told of each attempt instead.
function refuseCallsOut() {
  process.env.NODE_USE_ENV_PROXY = "1";
  const { http_proxy: proxy, no_proxy: allowed } = process.env;
  const { connect } = Socket.prototype;
  Socket.prototype.connect = function (...parameters) {
    const [first, second] = parameters.flat();
    const host = typeof first === "object" ? first.host : second;
    if (typeof host !== "string" || !host || allowed.split(",").includes(host)) {
      return connect.apply(this, parameters);
    }
    const { hostname, port } = new URL(proxy);
    const refuse = () => this.destroy(new Error(`${host}: refused by tare`));
    const notice = connect.call(new Socket(), Number(port), hostname);
    notice.on("error", refuse).on("close", refuse).resume();
    notice.write(`CONNECT ${host.includes(":") ? `[${host}]` : host} HTTP/1.1\r\n\r\n`);
    this.connecting = true;
    return this;
  };
}

// Holds each run's first request until all have come.
class Barrier {
  arrivals = [];
  broken = false;

  constructor(parties, patience) {
    Object.assign(this, { parties, patience });
  }

  async wait() {
    this.arrivals.push(now());
    while (this.arrivals.length < this.parties && !this.broken) {
      await sleep(2);
      const waiting = this.arrivals.length < this.parties;
      if (waiting && now() - this.arrivals.at(-1) > this.patience) this.broken = true;
    }
  }
}

// Mode A's model: a call while tools are offered and calls are due, otherwise text.
class StubScript {
  #made;
  #barrier;

  constructor(calls) {
    this.calls = calls;
    this.begin(null);
  }

  begin(barrier) {
    this.requests = [];
    this.#made = 0;
    this.#barrier = barrier;
  }

  reply(messages, tools) {
    return this.reply_serialised(JSON.stringify({ messages, tools }), tools?.length > 0);
  }

  async reply_serialised(request, offersTools = true) {
    const barrier = this.#barrier;
    this.#barrier = null;
    if (barrier) await barrier.wait();
    const { lines } = settings;
    const due = this.#made < this.calls && Boolean(offersTools || lines.call_text);
    this.requests.push([request, due]);
    if (!due) return { call: null, text: lines.closing_text };
    this.#made += 1;
    const call = { id: `call_${this.#made}`, name: lines.tool, arguments: { input: lines.input } };
    return { call, text: lines.call_text };
  }
}

async function time(action) {
  const start = now();
  const value = await action();
  return [value, now() - start];
}

class TimedAgent {
  log = [];
  chunks = [];
  seconds = 0;

  static async create(harness, agent_name, calls, { streams = false, shares_client: shares = false } = {}) {
    const stream = streams && Boolean(harness.adapter.build_streaming);
    const agent = new TimedAgent();
    agent.script = new StubScript(calls);
    const specs = JSON.parse(settings.fixture);
    // With a shared client, the key cannot tell the gateway which agent is asking.
    if (shares) specs.at(-1).description += ` For agent ${agent_name}.`;
    const tools = specs.map((spec) => ({
      ...spec,
      function: ({ input }) => {
        agent.log.push([spec.name, String(input), now()]);
        return input;
      },
    }));
    const { endpoint } = settings;
    const key = `${endpoint?.api_key}-${shares ? "shared" : agent_name}-${calls}`;
    const source = endpoint ? { ...endpoint, api_key: key, calls, stream } : agent.script;
    const [model, modelSeconds] = await time(() =>
      shares ? (harness.sharedModel ??= harness.makeModel(source)) : harness.makeModel(source),
    );
    const onChunk = (text) => {
      if (typeof text !== "string") throw new TypeError("on_chunk() takes a chunk's text");
      agent.chunks.push([text, performance.timeOrigin / 1000 + now()]); // the gateway's clock too
    };
    const [run, build] = await time(() =>
      stream ? harness.adapter.build_streaming(model, tools, onChunk) : harness.adapter.build(model, tools),
    );
    Object.assign(agent, { run, readings: { model: modelSeconds, build } });
    if (typeof agent.run !== "function") {
      throw new TypeError("build() must return a function that runs one conversation");
    }
    return agent;
  }

  takeRecord() {
    const record = [this.script.requests, this.log.map((entry) => entry.slice(0, 2))];
    this.log.length = 0;
    this.script.begin(null);
    return record;
  }
}

const same = (a, b) =>
  Array.isArray(a) ? a.length === b.length && a.every((x, i) => same(x, b[i])) : a === b;

class Harness {
  constructor(adapter, makeModel) {
    Object.assign(this, { adapter, makeModel });
  }

  async time_one([agent]) {
    return { run: (await time(agent.run))[1] };
  }

  async time_fresh(agents) {
    agents[0] = await TimedAgent.create(this, "fresh", 1);
    return { ...agents[0].readings, ...(await this.time_one(agents)) };
  }

  async time_together(agents) {
    return { run: (await time(() => Promise.all(agents.map((agent) => agent.run()))))[1] };
  }

  async time_stream(agents) {
    const start = cpuSeconds();
    return { ...(await this.time_one(agents)), cpu: cpuSeconds() - start };
  }

  // Starts are spread over `spread` seconds. A late start counts, as it would for a user.
  async time_load(agents, spread) {
    const start = now() + LEAD_SECONDS;
    const one = async (agent, at) => {
      const due = start + (spread * at) / agents.length;
      await sleep(Math.max(0, 1000 * (due - now())));
      await agent.run();
      agent.seconds = now() - due;
    };
    return { run: (await time(() => Promise.all(agents.map(one))))[1] };
  }

  // Repeats an operation until both minimums are met. With `patience`, runs meet at a barrier.
  async burst(operation, repetitions, seconds, patience) {
    const agents = (this.agents[operation.name] ??= []);
    while (agents.length < operation.agents) {
      const agent_name = `${operation.name}${agents.length}`;
      agents.push(await TimedAgent.create(this, agent_name, operation.calls, operation.kind));
    }
    const readings = [];
    const runs = [];
    const barrier = patience ? new Barrier(agents.length, patience) : null;
    let toolTimes;
    const end = now() + seconds;
    while (readings.length < repetitions || now() < end) {
      if (barrier) for (const agent of agents) agent.script.begin(barrier);
      const began = now();
      readings.push(await this[operation.body](agents, ...operation.arguments));
      toolTimes = agents[0].log.map((entry) => entry[2] - began);
      for (const agent of agents) {
        const record = agent.takeRecord();
        const last = runs.at(-1);
        if (last && same(record, last.slice(0, 2))) last[2] += 1;
        else runs.push([...record, 1]);
      }
    }
    const heard = operation.kind.streams ? agents.map((x) => [x.seconds, x.chunks.splice(0)]) : [];
    return { heard, readings, runs, tool_times: toolTimes, overlapped: !barrier?.broken };
  }

  about() {
    const peak = process.resourceUsage().maxRSS * 1024;
    const runtime = `node ${process.versions.node}`;
    const streams = Boolean(this.adapter.build_streaming);
    return { runtime, streams, peak_bytes: peak, child_peak_bytes: 0 };
  }

  async probe(path, name, ...parameters) {
    return (await import(pathToFileURL(path)))[name](this, ...parameters);
  }

  versions(packages) {
    const found = {};
    for (const name of packages) {
      const folders = createRequire(settings.entry).resolve.paths(name) ?? [];
      const manifest = folders.map((folder) => `${folder}/${name}/package.json`).find(existsSync);
      if (manifest) found[name] = JSON.parse(readFileSync(manifest, "utf8")).version;
    }
    return found;
  }
}

const pipe = new Socket({ fd: Number(process.argv[2]) });
const send = (message, then) => pipe.write(`${JSON.stringify(message)}\n`, then);
const quit = () => process.exit(0);

function fail(error) {
  const place = /([^/\s]+):(\d+):\d+\)?$/m.exec(error?.stack ?? "");
  const text = `${error}${place ? ` (${place[1]}, line ${place[2]})` : ""}`;
  send({ error: text.toWellFormed() }, quit);
}

async function serve() {
  const commands = createInterface({ input: pipe })[Symbol.asyncIterator]();
  const adapter = await import(pathToFileURL(settings.entry));
  const maker = settings.endpoint ? "client_model" : "stub_model";
  if (!adapter[maker]) return send({ lacks: maker }, quit);
  const harness = new Harness(adapter, adapter[maker]);
  const first = await TimedAgent.create(harness, "turn", 1);
  harness.agents = { turn: [first], fresh: [first] };
  send({ value: null });
  let idleSince = cpuSeconds();
  for await (const line of commands) {
    const idle = cpuSeconds() - idleSince;
    const [name, parameters] = JSON.parse(line);
    send({ value: await harness[name](...parameters), idle_cpu: idle });
    idleSince = cpuSeconds();
  }
}

pipe.on("close", quit).on("error", quit);
process.on("uncaughtException", fail).on("unhandledRejection", fail);
refuseCallsOut();
serve().catch(fail);
