import { execFile } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import type { Turn } from '../episodes/scripted-policy.ts';
import type { serveFiles } from '../episodes/served.ts';
import { type Files, fixtureFolder, fixturePath } from '../files.ts';
import { virtualEnvironment } from '../machine/python.ts';
import { solved } from '../openenv/scripts.ts';
import { QUIET } from '../openenv/stock-server.ts';

type Served = Awaited<ReturnType<typeof serveFiles>>;

let lock: string | undefined;

/** The fixtures want the same packages, so the lock that a push left in `dir` spares the later ones resolving them. */
export function keepLockOf(dir: string): void {
  if (existsSync(join(dir, 'source.lock'))) lock = readFileSync(join(dir, 'source.lock'), 'utf8');
}

/** An environment that hosts a folder of `test/fixtures/openenv`. */
export function classFiles(path: string, source: object, manifest: object = {}): Files {
  const whole = { name: 'hosted', version: '1.0.0', source: { kind: 'openenv', path, ...source }, ...manifest };
  return {
    ...fixtureFolder('openenv', path),
    ...(lock && { 'source.lock': lock }),
    'environment.yaml': JSON.stringify(whole),
  };
}

/** Plays the turns on one task, and gives the episode's record and every frame that the trainer received. */
export async function play({ connect, episodes }: Served, turns: Turn[], index = 0) {
  const wire = await connect();
  const recorded = episodes.length;
  const { prompt } = (await wire.reset({ index })).data.observation ?? {};
  const taken = turns.map((turn) => solved(turn, prompt ?? ''));
  for (const turn of taken) {
    if (episodes.length > recorded) break;
    if (typeof turn === 'string') await wire.say(turn);
    else await wire.step({ type: 'turn', tool_calls: [{ name: turn.tool, arguments: turn.arguments }] });
  }
  await wire.send({ type: 'state' });
  return { record: episodes[recorded], frames: wire.received.join('\n'), taken };
}

/** What each step of each episode is paid by OpenEnv's own server, as its own client reads it. */
export async function ownRewards(url: string, episodes: { reset: object; actions: object[] }[]): Promise<unknown[][]> {
  const env = { ...process.env, ...(await virtualEnvironment('openenv==0.10.0')), ...QUIET };
  const args = [fixturePath('openenv/own_client.py'), url, JSON.stringify(episodes)];
  return JSON.parse((await promisify(execFile)('python3', args, { env })).stdout);
}
