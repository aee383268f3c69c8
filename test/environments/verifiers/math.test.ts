import { readdirSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { Deployment } from '../../support/deployment/deployment.ts';
import { jsonl } from '../../support/files.ts';
import { lacks } from '../../support/machine/needs.ts';

const lacksPython = await lacks('python3');
const tex = String.raw;

/** Each answer, with equivalent ones and near misses. Model-labelled. */
const CASES: [answer: string, right: string[], wrong: string[]][] = [
  [tex`5\pi`, [tex`\pi \cdot 5`, '5*pi'], ['5', '15.7', tex`\frac{5}{\pi}`, tex`5\pi +`, tex`5\pi \text{ or } 6\pi`]],
  [tex`\frac{\sqrt{2}}{2}`, [tex`\frac{1}{\sqrt2}`, 'sqrt(2)/2', '0.707107'], ['2', '0.707', tex`\sqrt{2}`]],
  ['6a-3', ['3(2a-1)', '-3 + 6a'], ['3', '-3', '6b-3', '6a+3']],
  ['2ab', ['2ba'], ['2', '2a']],
  ['R + r', ['r + R'], ['2r']],
  [tex`2\mathbf{v}`, [], [tex`2\mathbf{w}`]],
  ['x = 3, y = 4', ['y = 4, x = 3'], ['4, 3', 'x = 4, y = 3']],
  [tex`1 + \log_2 3`, [tex`\log_2 6`], [tex`\log_2 5`]],
  [tex`1200\sqrt{3}`, [tex`1,200\sqrt{3}`, tex`\mathbf{1200\sqrt{3}}`, tex`1200\sqrt3 \, \mathrm{cm^2}`], ['1200']],
  [tex`30^\circ,150^\circ`, [tex`150^\circ, 30^\circ`], ['30150', '30 < x < 150']],
  ['100', [], ['[0,100]']],
  ['0', [], ['x^2 - 5x + 6 = 0']],
  ['xy = 4', [], ['4']],
  ['(1,2)', [tex`x > 1 \text{ and } x < 2`], [tex`x = 1 \text{ or } x = 2`]],
  [
    tex`(-\infty,1)\cup(2,\infty)`,
    [],
    [tex`x < 1 + i \text{ or } x > 2`, 'x < 1 < y, x > 2', tex`x < 1 \text{ or } y > 2`],
  ],
  ['6t', [tex`t \cdot 6`], ['6']],
  [
    '12',
    [tex`\sqrt{144}`, tex`2^2 \cdot 3`, tex`x = 3 \cdot 4 = 12`],
    ['12n', tex`12\mathbf{j}`, tex`5 \quad 7`, '12 +', tex`\pm 12`, '12, 13', tex`\frac{12}{0}`],
  ],
  ['-2 + 6i', ['6i - 2', '2i(3 + i)'], ['6', '-2 - 6i']],
  ['(1,4]', [tex`1 < x \le 4`, tex`\left(1, 2^2\right]`], ['[1,4]', '(1,4)', '4']],
  ['(-2,2)', ['-2 < x < 2'], ['x^2 < 4', '(2,-2)']],
  [
    tex`(-\infty,0)\cup(3,\infty)`,
    [tex`(3,\infty) \cup (-\infty,0)`, tex`x < 0 \text{ or } x > 3`],
    [tex`(-\infty,0]\cup(3,\infty)`, '3'],
  ],
  [tex`\left(1, -\frac12, 3\right)`, ['(1,-0.5,3)'], ['(3,-0.5,1)', '(1,-0.5)', '3']],
  ['-2, 1', ['1, -2', tex`\{1,-2\}`, tex`-2} \text{ and } \boxed{1`], ['1', '-2, 1, 0']],
  [tex`1 \pm \sqrt{5}`, [tex`1 + \sqrt5, 1 - \sqrt5`], [tex`1 + \sqrt{5}`, '5']],
  [
    tex`\begin{pmatrix} 1/2 & 0 \\ -3 & 1 \end{pmatrix}`,
    [tex`\begin{bmatrix} \frac{1}{2} & 0 \\ -3 & 1 \end{bmatrix}`],
    [tex`\begin{pmatrix} 1/2 & -3 \\ 0 & 1 \end{pmatrix}`, '1'],
  ],
  ['2x - y + 7 = 0', ['y = 2x + 7'], ['0', '5x + 2y + 1 = 0']],
  ['x + y = 5', ['y = 5 - x'], ['5']],
  ['x = 5', [tex`x = \sqrt{25}`], ['2x + 1 = 11']],
  [tex`\frac{1}{50!}`, [tex`\frac{51}{51!}`], [tex`\frac{1}{51!}`, '0']],
  [tex`\cos 13^\circ`, [tex`\cos(13^{\circ})`], [tex`\cos 13`, '13']],
];

const PLAY = `import { readFileSync } from 'node:fs';
import { EnvironmentClient } from 'tuneplane';
const rewards = JSON.parse(readFileSync('replies.json', 'utf8')).map(async ([index, reply]) => {
  const environment = await EnvironmentClient.connect();
  await environment.reset({ index, reply_timeout_s: 110 });
  await environment.reply(reply).catch(() => {});
  environment.close();
});
await Promise.all(rewards);`;

describe.skipIf(lacksPython)('builtin:math', () => {
  const site = Deployment.forSuite();
  const manifest = { tasks: { train: 'train.jsonl' }, verifier: { kind: 'plugin', entry: 'builtin:math' } };
  const push = (name: string, tasks: object[]) =>
    site.pushEnvironment(
      { ...manifest, name },
      { 'train.jsonl': jsonl(tasks.map((task, index) => ({ prompt: `Task ${index}`, ...task }))) },
    );

  async function play(environment: string, replies: [index: number, reply: string][]) {
    const experiment = site.experiment('node play.mjs', { 'play.mjs': PLAY, 'replies.json': JSON.stringify(replies) });
    const run = await site.run(`submit ${experiment} --environment ${environment}`);
    return { ...run, stored: await site.api().episodes(run.run_id, { limit: 1000 }) };
  }

  test('pays equivalent answers and no near miss, and installs math-verify once', { timeout: 600_000 }, async () => {
    await push(
      'forms',
      CASES.map(([answer]) => ({ answer })),
    );
    const replies = CASES.flatMap(([answer, right, wrong], index) =>
      [...right, ...wrong].map((given) => ({
        answer,
        index,
        text: tex`It is $\boxed{${given}}$.`,
        reward: Number(right.includes(given)),
      })),
    );
    const run = await play(
      'forms',
      replies.map(({ index, text }) => [index, text]),
    );
    const episodeOf = ({ index, text }: (typeof replies)[number]) =>
      run.stored.find((episode) => episode.task_index === index && episode.text === text);
    expect(replies.filter((reply) => episodeOf(reply)?.reward !== reply.reward || episodeOf(reply)?.undecided)).toEqual(
      [],
    );
    expect(run.log).toContain('installing the packages of builtin:math');

    await push('worked', [{ solution: tex`It is $\boxed{2\sqrt{2}}$, in 3 steps.` }]);
    const next = await play('worked', [[0, tex`\boxed{\sqrt{8}}`]]);
    expect(next.stored).toMatchObject([{ reward: 1, verifier_revision: 1 }]);
    expect(next.log).not.toContain('installing');
  });

  test('scores 0 for replies that use up its budget, alerts on them, and keeps no other reply waiting', async () => {
    await push('slow', [{ answer: tex`2\sqrt{2}` }]);
    const endless = [7, 8, 9].map((addend): [number, string] => [
      0,
      tex`\boxed{\gcd(7^{4000000} + ${addend}, 5^{4000000} + 2)}`,
    ]);
    const run = await play('slow', [...endless, [0, tex`\boxed{\sqrt{8}}`]]);
    expect(run.stored).toMatchObject([{ reward: 1 }, ...endless.map(() => ({ reward: 0, undecided: true }))]);
    expect(run.alerts).toMatchObject([{ code: 'undecided' }]);
  });

  test('lets none of a whole batch of enormous numbers escape as a fault', async () => {
    await push('towers', [{ answer: tex`2\sqrt{2}` }]);
    const towers = Array.from({ length: 200 }, (_, base): [number, string] => [
      0,
      tex`\boxed{${base + 2}^{9^{9^{9}}}}`,
    ]);
    expect((await play('towers', towers)).episodes).toMatchObject({ faulted: 0, undecided: 200, mean_reward: 0 });
  });

  test('that cannot be installed stops the run before its trainer starts', async () => {
    const offline = Deployment.forTest(
      {},
      { PIP_INDEX_URL: 'http://127.0.0.1:9/simple', PIP_EXTRA_INDEX_URL: '', PIP_RETRIES: '0' },
    );
    await offline.pushEnvironment(manifest);
    const run = await offline.json(
      `submit ${offline.experiment('touch "$TUNEPLANE_OUT_DIR/started"')} --environment sums --wait`,
      {},
      1,
    );
    expect(run.reason).toContain('The packages of builtin:math could not be installed');
    expect(readdirSync(run.out_dir)).not.toContain('started');
  });
});
