import { connect } from 'node:net';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { inspect } from 'node:util';
import { parseJson, stringifyJson } from '../../../contract/json.ts';
import { type AnswerVerifier, parsePluginEntry } from '../../../contract/plugin-entry.ts';
import { isDone, takeOutage } from '../../../contract/plugin-signals.ts';
import type { Task } from '../../../contract/task.ts';
import { onLines } from '../../../files/lines.ts';
import { plain, publicState } from '../../../formats/plain-json.ts';
import { judge } from '../../comparisons/builtin.ts';
import { withinCpuBudget } from '../../comparisons/cpu-budget.ts';
import type { WorkerReply, WorkerRequest } from '../protocol.ts';
import { Channel } from './channel.ts';
import { describeTools, type ToolsClass } from './describe.ts';
import { isEnvironmentFault, isOutage } from './faults.ts';
import { enterScratch } from './scratch.ts';
import { watched } from './watched.ts';

type Verify = (task: Task, rollout: { text: string }) => unknown;

const [role, entry = '', socketPath = '', id, scratchDir = ''] = process.argv.slice(2);
let plugin: unknown;
let instance: InstanceType<ToolsClass> | undefined;

const socket = connect(socketPath).on('close', () => process.exit());
socket.write(`${id}\n`);
const channel = new Channel(socket);
onLines(socket, (line) => {
  if (!channel.receive(line)) void channel.openDuring(() => answer(line)).then((reply) => socket.write(`${reply}\n`));
});

async function answer(line: string): Promise<string> {
  try {
    return stringifyJson({ ...(await handle(parseJson(line) as WorkerRequest)), outage: takeOutage() });
  } catch (error) {
    const type = error instanceof Error ? error.constructor.name : 'a value that is no Error';
    const fault = { type, detail: inspect(error).slice(0, 8000), is_outage: isOutage(error) };
    return stringifyJson({ fault, outage: takeOutage() });
  }
}

async function handle(request: WorkerRequest): Promise<WorkerReply> {
  switch (request.op) {
    case 'load':
      plugin = await load();
      return { result: role === 'tool' ? describeTools(plugin as ToolsClass) : { tools: [], dialogue: false } };
    case 'verify': {
      const seconds = request.exit_if_connected_after_s;
      const timer = seconds === undefined ? undefined : setTimeout(exitIfConnected, seconds * 1000);
      return verify(request).finally(() => clearTimeout(timer));
    }
    case 'open':
      enterScratch(scratchDir);
      instance = new (plugin as ToolsClass)(request.task);
      return {};
    case 'call':
      return callTool(request.name, request.arguments);
    case 'respond': {
      const turn = await instance?.respond?.(request.text);
      return { done: turn === undefined || turn === null, ...toReply(turn) };
    }
    case 'state':
      return { result: publicState(instance ?? {}) };
    case 'close': {
      const closing = instance;
      instance = undefined;
      await closing?.close?.();
      return {};
    }
  }
}

async function verify({ task, rollout, watch }: Extract<WorkerRequest, { op: 'verify' }>): Promise<WorkerReply> {
  enterScratch(scratchDir);
  if (!watch) return { result: plain(await (plugin as Verify)(task, rollout)) };
  const reads = new Set<string>();
  const result = plain(await (plugin as Verify)(watched(task, 'task', reads), watched(rollout, 'rollout', reads)));
  return { result, reads: [...reads] };
}

function exitIfConnected(): void {
  if (process.getActiveResourcesInfo().some((kind) => /^(TCPSocket|Connect|GetAddrInfoReq)Wrap$/.test(kind)))
    process.exit(1);
}

async function load(): Promise<unknown> {
  const target = parsePluginEntry(entry);
  if (!target) return verifyWithBuiltin;
  const module = await import(pathToFileURL(resolve(target.file)).href);
  const exported = module[target.name] ?? module.default?.[target.name];
  if (typeof exported === 'function') return exported;
  throw new TypeError(`${target.file} exports no ${role === 'tool' ? 'class' : 'function'} named ${target.name}.`);
}

function verifyWithBuiltin(task: Task, { text }: { text: string }): unknown {
  return withinCpuBudget(() => judge(entry as AnswerVerifier, task.answer, text, String(task.prompt)));
}

async function callTool(name: string, args: unknown): Promise<WorkerReply> {
  let returned: unknown;
  try {
    returned = await instance?.[name]?.(args);
  } catch (error) {
    if (isEnvironmentFault(error)) throw error;
    return { error: String(error) };
  }
  return toReply(returned);
}

function toReply(returned: unknown): WorkerReply {
  const result = plain(isDone(returned) ? returned.result : returned);
  const display = typeof result === 'string' ? result : stringifyJson(result);
  return isDone(returned) ? { result, display, done: true, reply: returned.reply?.toString() } : { result, display };
}
