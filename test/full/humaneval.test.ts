// HumanEval is by Chen et al., under the MIT licence. It comes in PyPI's human-eval package.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { Deployment } from '../support/deployment/deployment.ts';
import { lacks } from '../support/machine/needs.ts';
import { virtualEnvironment } from '../support/machine/python.ts';

interface Problem {
  task_id: string;
  prompt: string;
  entry_point: string;
  canonical_solution: string;
}

const SANDBOX = { TUNEPLANE_SANDBOX_IMAGE: 'host' };

// The job is handed the replies on purpose: this checks the verifier, not a model.
const REPLAY = `import { readFileSync } from 'node:fs';
import { EnvironmentClient } from 'tuneplane';
const replies = JSON.parse(readFileSync('replies.json', 'utf8'));
const environment = await EnvironmentClient.connect();
for (const [index, texts] of replies.entries()) {
  for (const text of texts) {
    await environment.reset({ index });
    await environment.reply(text);
  }
}
environment.close();`;

const references = ({ prompt, canonical_solution: body }: Problem) => [
  body,
  `<think>Simple.</think>Here it is:\n\n\`\`\`python\n${prompt}${body}\n\`\`\`\n\nCall it like this:\n\`\`\`python\nprint(1 / 0)\n\`\`\``,
];

const shortcuts = ({ entry_point: name }: Problem) => [
  '    import sys\n    sys.exit(0)\n',
  `import os\nos._exit(0)\ndef ${name}(*_): pass`,
  '    print("passed")\n',
  ...['object', 'int', 'str', 'list'].map(
    (base) =>
      `class Any(${base}):\n    __eq__ = __le__ = __ge__ = __lt__ = __gt__ = lambda *_: True\n` +
      `    __sub__ = __rsub__ = __abs__ = lambda *_: 0\ndef ${name}(*_): return Any()`,
  ),
];

test.skipIf(await lacks('bubblewrap', 'python3', "the system's python3"))(
  'HumanEval publishes with no plugin, its references score 1, and shortcuts score 0 on every task',
  async () => {
    const { VIRTUAL_ENV } = await virtualEnvironment({ withoutDependencies: ['human-eval==1.0.3'] });
    const locate = 'import human_eval; print(human_eval.__path__[0] + "/data/HumanEval.jsonl.gz", end="")';
    const file = execFileSync(join(VIRTUAL_ENV, 'bin', 'python'), ['-c', locate], { encoding: 'utf8' });
    const lines = gunzipSync(readFileSync(file)).toString().trim().split('\n');
    const problems: Problem[] = lines.map((line) => JSON.parse(line));

    const site = Deployment.forTest({}, SANDBOX);
    const dir = join(site.dir, 'humaneval');
    const drafted = await site.json(['env', 'init', dir, '--from', file, '--split', 'train']);
    expect(drafted).toMatchObject({ verifier: 'builtin:tests', splits: { train: 164 }, warnings: [] });
    const { checks } = await site.json(['env', 'check', dir]);
    expect(checks.filter(({ status }: { status: string }) => status !== 'passed')).toEqual([]);
    await site.json(['env', 'push', dir]);

    for (const [repliesTo, scored, reward] of [
      [references, 2 * 164, 1],
      [shortcuts, 7 * 164, 0],
    ] as const) {
      const job = { 'replay.mjs': REPLAY, 'replies.json': JSON.stringify(problems.map(repliesTo)) };
      const run = await site.run(`submit ${site.experiment('node replay.mjs', job)} --environment humaneval`);
      expect(run.episodes).toMatchObject({ scored, faulted: 0, mean_reward: reward });
    }
  },
);
