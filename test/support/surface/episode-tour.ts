// Sends a served environment every kind of request, by HTTP and by both sockets, as a client of this release would.
import { expect } from 'vitest';
import { Deployment } from '../deployment/deployment.ts';
import { Wire } from '../episodes/served.ts';
import { touredEnvironment } from './environment.ts';
import { serveFolder } from './serve-folder.ts';
import { shapeEntries } from './shapes.ts';
import type { Entry } from './surface.ts';

export const EPISODE_SECTION = 'episode server';

const RULES = { literal: / > (type|code|error_type|status|jsonrpc|role|done)$/ };
const ADD = { type: 'call_tool', tool_name: 'add', arguments: { amount: 1 } };

/** Each is the first step of an episode on the first task. */
const ACTIONS = {
  'a turn with calls': {
    type: 'turn',
    text: 'I add.',
    tool_calls: [{ id: 'a', name: 'add', arguments: { amount: 1 } }],
  },
  'a turn without calls': { type: 'turn', text: '7111', finish_reason: 'stop', usage: { completion_tokens: 2 } },
  list_tools: { type: 'list_tools' },
  call_tool: ADD,
  'call_tool that raises': { ...ADD, tool_name: 'slip', arguments: {} },
  'call_tool with bad arguments': { ...ADD, arguments: { amount: 'one' } },
  'call_tool of an unknown tool': { ...ADD, tool_name: 'missing' },
  'text that gets a response': { text: 'Well?' },
  'text that is scored': { type: 'text', text: '7111', metadata: {} },
  'text that faults': { text: 'break' },
  finish: { type: 'finish' },
  'an unknown action': { type: 'missing' },
};

const RESETS = {
  'no options': {},
  index: { index: 0, episode_id: 'first', reply_timeout_s: 60, score_attempts: 2, train_step: 1, validation: true },
  seed: { seed: 7 },
  'a bad index': { index: 99 },
  'the other split': { split: 'eval' },
};

type Keep = (path: string[], reply: unknown) => void;
type Send = (request: unknown) => ReturnType<Wire['send']>;

export async function episodeServerEntries(): Promise<Entry[]> {
  const site = Deployment.forTest();
  const { url } = (await serveFolder(site, site.folder(touredEnvironment()))).reply;
  const entries: Entry[] = [];
  const keep: Keep = (path, reply) => {
    for (const [at] of path.entries()) entries.push([[EPISODE_SECTION, ...path.slice(0, at + 1)], []]);
    entries.push(...shapeEntries([EPISODE_SECTION, ...path], [reply], RULES));
  };

  await tourHttp(url, keep);
  const [frames, bare] = [await Wire.connect(`${url}/ws`), await Wire.connect(`${url}/mcp`)];
  await tourFrames(frames, keep);
  const transports: Record<string, Send> = {
    'POST /mcp': async (request) => (await http(url, 'POST /mcp', request)).body,
    'WS /mcp': (request) => bare.send(request),
    'WS /ws mcp': async (request) => (await frames.send({ type: 'mcp', data: request })).data,
  };
  for (const [name, send] of Object.entries(transports))
    await tourRpc(url, send, (path, reply) => keep([name, ...path], reply));
  keep(['WS /ws', 'close'], { code: await closeWithFrame(frames) });
  bare.socket.close();

  const toured = new Set(entries.map(([[, route]]) => route));
  const missed = (await listedRoutes(url)).filter((route) => !toured.has(route));
  expect(missed, 'Request the new route in test/support/surface/episode-tour.ts').toEqual([]);
  return entries;
}

async function tourHttp(url: string, keep: Keep): Promise<void> {
  const see = async (route: string, what: string, request?: object) => {
    const reply = await http(url, route, request);
    keep([route, what], reply);
    return reply.body;
  };
  const documents = ['health', 'metadata', 'schema', 'openapi.json', 'list_environments', 'attempts', 'sums/splits'];
  for (const path of documents) await see(`GET /${path}`, 'gives');
  await see('POST /sums/num_tasks', 'gives', { split: 'train' });
  await see('POST /sums/tasks', 'gives', { split: 'train' });
  await see('POST /sums/task_range', 'gives', { split: 'train', start: 0, stop: 2 });
  const { task } = await see('POST /sums/task', 'gives', { split: 'train', index: 0 });
  await see('POST /sums/task', 'a bad index', { index: 99 });
  await see('GET /missing', 'gives');

  for (const [what, options] of Object.entries(RESETS)) await see('POST /reset', what, options);
  const { session_id } = await see('POST /reset', 'task_id', { task_id: task.task_id });
  for (const [what, action] of Object.entries(ACTIONS)) {
    await http(url, 'POST /reset', { session_id, index: 0 });
    await see('POST /step', what, { session_id, action });
  }
  await see('POST /step', 'no episode', { action: ADD });
  await see('GET /state', 'no episode');
  await see('GET /state', 'in an episode', { session_id });
  await see('POST /close', 'gives', { session_id });
  await see('POST /close', 'an unknown session', { session_id });

  // A batch of one line is plain JSON, both ways.
  const start = async () => ({ session_id: (await see('POST /batch', 'reset', { reset: { index: 0 } })).session_id });
  await see('POST /batch', 'a turn', { ...(await start()), action: ACTIONS['a turn with calls'] });
  await see('POST /batch', 'a last turn', { ...(await start()), action: ADD, finish: true });
  await see('POST /batch', 'a fault', { ...(await start()), action: ACTIONS['text that faults'] });
  await see('POST /batch', 'close', { ...(await start()), close: true });
}

async function tourFrames(wire: Wire, keep: Keep): Promise<void> {
  const see = async (what: string, frame: unknown) => keep(['WS /ws', what], await wire.send(frame));
  await see('state, no episode', { type: 'state' });
  await see('step, no episode', { type: 'step', data: ADD });
  for (const [what, data] of Object.entries(RESETS)) await see(`reset, ${what}`, { type: 'reset', data });
  for (const [what, data] of Object.entries(ACTIONS)) {
    await wire.reset();
    await see(`step, ${what}`, { type: 'step', data });
  }
  await see('state, in an episode', { type: 'state' });
  await wire.say('7111');
  await see('step, after the end', { type: 'step', data: ADD });
  await see('mcp', { type: 'mcp', data: { jsonrpc: '2.0', id: 1, method: 'openenv/session/create' } });
  await see('an unknown type', { type: 'missing' });
  await see('broken JSON', '{');
}

async function tourRpc(url: string, send: Send, keep: Keep): Promise<void> {
  const see = async (what: string, method: string, params: object = {}) => {
    const reply = await send({ jsonrpc: '2.0', id: 1, method, params });
    keep([what], reply);
    return reply.result;
  };
  await see('tools/list', 'tools/list');
  const { session_id } = await see('openenv/session/create', 'openenv/session/create');
  await see('tools/call, no episode', 'tools/call', { session_id, name: 'add', arguments: { amount: 1 } });
  await http(url, 'POST /reset', { session_id, index: 0 });
  await see('tools/call', 'tools/call', { session_id, name: 'add', arguments: { amount: 1 } });
  await see('tools/call that raises', 'tools/call', { session_id, name: 'slip' });
  await see('openenv/session/close', 'openenv/session/close', { session_id });
  await see('an unknown method', 'missing');
  keep(['no method'], await send({ jsonrpc: '2.0', id: 1 }));
}

async function http(url: string, route: string, request: unknown = {}) {
  const [method, path] = route.split(' ');
  const reply = await (method === 'GET'
    ? fetch(`${url}${path}?${new URLSearchParams(request as Record<string, string>)}`)
    : fetch(url + path, { method, body: JSON.stringify(request) }));
  return { status: reply.status, body: JSON.parse(await reply.text()) };
}

/** Gives the code that the socket is closed with. */
function closeWithFrame({ socket }: Wire): Promise<number> {
  return new Promise((resolve, reject) => {
    socket.once('close', resolve).once('message', (reply) => reject(new Error(`"close" got the reply ${reply}`)));
    socket.send(JSON.stringify({ type: 'close' }));
  });
}

async function listedRoutes(url: string): Promise<string[]> {
  const { paths } = (await http(url, 'GET /openapi.json')).body as { paths: Record<string, object> };
  return Object.entries(paths).flatMap(([path, methods]) =>
    Object.keys(methods).map((method) => `${method.toUpperCase()} ${path}`),
  );
}
