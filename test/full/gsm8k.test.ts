// GSM8K_DIR names a folder with the train.jsonl and test.jsonl of github.com/openai/grade-school-math.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { findTasks, fingerprintFiles, fingerprintTasks } from '../../src/tasks/fingerprints/index.ts';
import { Deployment } from '../support/deployment/deployment.ts';
import { folderOf } from '../support/files.ts';
import { lacks } from '../support/machine/needs.ts';

// The job is handed the solutions on purpose: this checks the serving and the verifier, not a model.
const REPLAY = `import { readFileSync, writeFileSync } from 'node:fs';
import { EnvironmentClient } from 'tuneplane';
const solutions = new Map(JSON.parse(readFileSync('solutions.json', 'utf8')));
const environment = await EnvironmentClient.connect();
const served = [];
for (let index = 0; index < (await environment.state()).num_tasks; index++) {
  served.push((await environment.reset({ index })).prompt);
  const solution = solutions.get(served.at(-1));
  await environment.reply(process.argv[2] ? solution.replace(/#### .*/, '$&1') : solution);
}
writeFileSync(process.env.TUNEPLANE_OUT_DIR + '/served.json', JSON.stringify(served));
environment.close();`;

test.skipIf(await lacks('GSM8K_DIR'))(
  'GSM8K publishes unchanged, each operation is served its split, and the reference solutions score 1',
  async () => {
    const site = Deployment.forTest();
    const read = (name: string) => readFileSync(join(process.env.GSM8K_DIR ?? '', name), 'utf8');
    const files = { 'train.jsonl': read('train.jsonl'), 'test.jsonl': read('test.jsonl') };
    const pushed = await site.pushEnvironment(
      { name: 'gsm8k', tasks: { train: 'train.jsonl', eval: 'test.jsonl' } },
      files,
    );
    expect(pushed.splits).toEqual({ train: 7473, eval: 1319 });
    expect(pushed.warnings.length).toBeLessThanOrEqual(12);
    expect(pushed.warnings.join('\n')).toContain('test.jsonl:603 is a near-duplicate of train.jsonl:5163 ');
    expect(pushed.warnings.join('\n')).toContain('test.jsonl:633 is a near-duplicate of train.jsonl:21 ');

    for (const [command, file, count] of [
      ['submit', 'train.jsonl', 7473],
      ['eval', 'test.jsonl', 1319],
    ] as const) {
      const rows = files[file]
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line));
      const job = {
        'replay.mjs': REPLAY,
        'solutions.json': JSON.stringify(rows.map(({ question, answer }) => [question, answer])),
      };
      const right = await site.run(`${command} ${site.experiment('node replay.mjs', job)} --environment gsm8k`);
      expect(right.episodes).toEqual({
        scored: count,
        faulted: 0,
        abandoned: 0,
        undecided: 0,
        unreadable: 0,
        mean_reward: 1,
        components: {},
      });
      expect(JSON.parse(readFileSync(join(right.out_dir, 'served.json'), 'utf8'))).toEqual(
        rows.map(({ question }) => question),
      );
      const wrong = await site.run(`${command} ${site.experiment('node replay.mjs wrong', job)} --environment gsm8k`);
      expect(wrong.episodes).toEqual({
        scored: count,
        faulted: 0,
        abandoned: 0,
        undecided: 0,
        unreadable: 0,
        mean_reward: 0,
        components: {},
      });
    }
  },
);

test.skipIf(await lacks('GSM8K_DIR'))(
  "fingerprints find all of GSM8K's test split in itself, and none in train",
  async () => {
    const source = process.env.GSM8K_DIR ?? '';
    const held = readFileSync(join(source, 'test.jsonl'), 'utf8').replaceAll('{"question":', '{"prompt":');
    const dir = folderOf({ held });
    await fingerprintTasks(join(dir, 'held'), [], join(dir, 'tasks'));
    await fingerprintFiles(source, ['train.jsonl', 'test.jsonl'], join(dir, 'content'));
    expect(await findTasks(join(dir, 'tasks'), join(dir, 'content'))).toEqual(
      Array.from({ length: 1319 }, (_, taskIndex) => ({ taskIndex, path: 'test.jsonl', line: taskIndex + 1 })),
    );
  },
);
