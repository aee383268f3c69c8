import { execFile } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { RELEASES } from '../../../src/environments/drivers/verifiers/api.ts';
import { UV_REQUIREMENT } from '../../../src/environments/sources/uv.ts';
import { completion, type Received, scriptedService } from '../deployment/service.ts';
import type { Turn } from '../episodes/scripted-policy.ts';
import type { serveFiles } from '../episodes/served.ts';
import { type Files, fixtureFolder, fixturePath, folderOf } from '../files.ts';
import { CACHE, virtualEnvironment } from '../machine/python.ts';
import { play } from './openenv.ts';

const APIS = { guess_number: 'legacy', sums: 'legacy', word_tasks: 'v1', quiz_tasks: 'v1' } as const;
export type Fixture = keyof typeof APIS;

const locks = new Map<string, string>();

/** The fixtures of one API want the same packages, so the lock that one push left in `dir` will do for all. */
export function shareLock(fixture: Fixture, dir: string): void {
  locks.set(APIS[fixture], readFileSync(join(dir, 'source.lock'), 'utf8'));
}

/** An environment that hosts a folder of `test/fixtures/verifiers`. */
export function libraryFiles(fixture: Fixture, source: object, manifest: object = {}): Files {
  const lock = locks.get(APIS[fixture]);
  const declared = { kind: 'verifiers', package: fixture, ...source };
  return {
    ...fixtureFolder('verifiers', fixture),
    ...(lock && { 'source.lock': lock }),
    'environment.yaml': JSON.stringify({ name: 'library', version: '1.0.0', source: declared, ...manifest }),
  };
}

/** What each script gets here on the first task: a reward, or else the fault's message. */
export async function ourRewards(served: Awaited<ReturnType<typeof serveFiles>>, scripts: Turn[][]) {
  const results = [];
  for (const script of scripts) {
    const { record } = await play(served, script);
    results.push(record?.reward ?? record?.fault?.message);
  }
  return results;
}

/** What each script gets from verifiers' own loop, client and harness, with none of our code. */
export async function ownRewards(fixture: Fixture, settings: object, scripts: Turn[][]): Promise<unknown[]> {
  const api = APIS[fixture];
  const model = await scriptedService((request) => replyOf(scripts[Number(request.body.model)] ?? [], request));
  // The v1 harness installs itself with uv, and would download that if it were not on the PATH.
  const uv = api === 'v1' && {
    ...(await virtualEnvironment(UV_REQUIREMENT)),
    UV_CACHE_DIR: join(CACHE, 'uv-downloads'),
    UV_SYSTEM_CERTS: '1',
  };
  const places = { HOME: folderOf(), PYTHONPATH: fixturePath(`verifiers/${fixture}`), PYTHONDONTWRITEBYTECODE: '1' };
  const env = { ...process.env, ...uv, ...places, HF_HUB_OFFLINE: '1', NO_KEY: 'none' };
  const args = [api, fixture, JSON.stringify(settings), `${model.url}/v1`, ...Object.keys(scripts)];
  const runner = fixturePath('verifiers/own_runner.py');
  const { stdout } = await promisify(execFile)(pythonWith(RELEASES[api]), [runner, ...args], { env });
  return JSON.parse(stdout.trim().split('\n').at(-1) ?? '');
}

function replyOf(script: Turn[], { body }: Received) {
  const taken = body.messages.filter(({ role }: { role: string }) => role === 'assistant').length;
  const turn = script[taken] ?? '';
  const call = typeof turn !== 'string' && { name: turn.tool, arguments: turn.arguments };
  const message = call
    ? { role: 'assistant', tool_calls: [{ index: 0, id: `call${taken}`, type: 'function', function: call }] }
    : { role: 'assistant', content: turn };
  const choice = {
    index: 0,
    finish_reason: call ? 'tool_calls' : 'stop',
    [body.stream ? 'delta' : 'message']: message,
  };
  const reply = { ...completion(''), created: 0, model: body.model, choices: [choice] };
  if (!body.stream) return { headers: { 'content-type': 'application/json' }, body: reply };
  const events = `data: ${JSON.stringify({ ...reply, object: 'chat.completion.chunk' })}\n\ndata: [DONE]\n\n`;
  return { headers: { 'content-type': 'text/event-stream' }, body: events };
}

function pythonWith(release: string): string {
  const built = readdirSync(join(CACHE, 'sources')).filter((name) => /^source-\w+$/.test(name));
  const dir = built
    .map((name) => join(CACHE, 'sources', name))
    .filter((one) => existsSync(join(one, 'lock.txt')))
    .find((one) => readFileSync(join(one, 'lock.txt'), 'utf8').includes(`\nverifiers==${release} `));
  if (!dir) throw new Error(`No push has installed verifiers ${release} yet.`);
  return join(dir, 'bin', 'python');
}
