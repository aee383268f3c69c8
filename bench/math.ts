// The CPU of scoring a reply with builtin:math in a real job, against calling math-verify on the same reply.
import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { Players, type Script } from './client.ts';
import { type MathRollout, mathRollouts } from './math-rollouts.ts';
import { cpuMsOf, type Finding, familyOf } from './measure.ts';
import { pythonWith } from './peers.ts';
import { type Site, withSite } from './site.ts';

const SESSIONS = 50;
/** Each round has tasks of its own, so that no round finds another's results in a cache. */
const ROUNDS = 2;

export function math(): Promise<Finding[]> {
  return withSite(async (site) => {
    const rollouts = mathRollouts();
    const perRound = Math.floor(rollouts.length / ROUNDS / SESSIONS) * SESSIONS;
    await push(site, rollouts);
    const { variables } = await site.hold('--environment', 'math');
    const players = await Players.connect(variables.TUNEPLANE_JOB_ENVIRONMENT_URL ?? '', SESSIONS);
    const cpuMs = { ours: 0, peer: 0 };
    for (let round = 0; round < ROUNDS; round++) {
      // Workers come and go, and the CPU of one that has ended is counted with its parent's.
      const spent = () => cpuMsOf(familyOf(site.address.pid));
      const before = spent();
      await players.play(scriptOf(rollouts), perRound / SESSIONS);
      await site.untilStored(players.played);
      cpuMs.ours += spent() - before;
      cpuMs.peer += await peerCpuMs(site, rollouts.slice(round * perRound, (round + 1) * perRound));
    }
    players.close();
    return [
      {
        work: `CPU of a reply under \`builtin:math\`, ${players.played.toLocaleString('en')} replies`,
        unit: 'ms',
        ours: cpuMs.ours / players.played,
        peer: ['math-verify', cpuMs.peer / players.played],
        target: ['at most', 1 / 3],
      },
    ];
  });
}

async function push(site: Site, rollouts: MathRollout[]): Promise<void> {
  const verifier = { kind: 'plugin', entry: 'builtin:math' };
  await site.write({
    'math/train.jsonl': jsonLines(rollouts.map(({ answer }, index) => ({ prompt: `Problem ${index}`, answer }))),
    'math/environment.yaml': JSON.stringify({
      name: 'math',
      version: '1.0.0',
      tasks: { train: 'train.jsonl' },
      verifier,
    }),
  });
  await site.tp('env', 'push', 'math');
}

function scriptOf(rollouts: MathRollout[]): Script {
  return (index) => {
    const { reply: text, isRight } = rollouts[index] as MathRollout;
    return [
      { request: JSON.stringify({ type: 'reset', data: { index } }), isStep: false, isRight: ({ done }) => !done },
      {
        request: JSON.stringify({ type: 'step', data: { text } }),
        isStep: true,
        isRight: ({ reward }) => reward === Number(isRight),
      },
    ];
  };
}

async function peerCpuMs(site: Site, rollouts: MathRollout[]): Promise<number> {
  await site.write({ 'rollouts.jsonl': jsonLines(rollouts) });
  const [python = '', ...flags] = await pythonWith('math-verify==0.9.0');
  const script = ['bench/peers/math_verify_each.py', join(site.project, 'rollouts.jsonl')];
  const { cpu_s: seconds, right } = JSON.parse((await promisify(execFile)(python, [...flags, ...script])).stdout);
  console.error(
    `math-verify accepts ${right} of ${rollouts.length}, of which ${rollouts.filter(({ isRight }) => isRight).length} are right.`,
  );
  return seconds * 1000;
}

function jsonLines(rows: object[]): string {
  return rows.map((row) => `${JSON.stringify(row)}\n`).join('');
}
