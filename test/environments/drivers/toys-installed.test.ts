// Builds Trainplane with the toys added to their two lists and no other change, and uses them as a researcher would.

import { execFileSync } from 'node:child_process';
import { appendFileSync, cpSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { INSTALL_ROOT } from '../../../src/installation/installation.ts';
import { Deployment } from '../../support/deployment/deployment.ts';
import { completion, scriptedService } from '../../support/deployment/service.ts';

const site = Deployment.forSuite();
const TOYS = 'test/support/drivers/toys.ts';

const PLAY = `import re
from tuneplane.episodes import Environment

environment = Environment()
for index in environment.attempts():
    episode = environment.start(index)
    term = int(re.findall(r"\\d+", episode.messages[-1]["content"])[-1])
    episode.turn("I unlock it.", [{"id": "a", "name": "unlock", "arguments": "{}"}])
    assert [tool["name"] for tool in episode.tools] == ["unlock", "set"]
    said = episode.turn(None, [{"name": "set", "arguments": {"to": 7000 + term - term % 2}}])
    assert [message["content"] for message in said] == ["Did set.", "Is that all?"]
    episode.turn("Yes.", finish_reason="stop", usage={"completion_tokens": 2})
    assert episode.reward == 1 - term % 2
`;
const GUESS = `import { EnvironmentClient } from 'tuneplane';
const environment = await EnvironmentClient.connect();
for (const text of ['7112', '7120']) {
  await environment.reset({ index: 0 });
  await environment.turn({ text });
}
environment.close();
`;

beforeAll(() => {
  const root = join(site.dir, 'trainplane');
  for (const part of ['bin', 'console', 'examples', 'python', 'scripts', 'src', 'package.json', 'tsconfig.json', TOYS])
    cpSync(join(INSTALL_ROOT, part), join(root, part), { recursive: true });
  symlinkSync(join(INSTALL_ROOT, 'node_modules'), join(root, 'node_modules'));
  for (const [folder, list, toy] of [
    ['drivers', 'DRIVERS', 'toyDriver'],
    ['verifiers', 'VERIFIER_KINDS', 'toyVerifier'],
  ] as const) {
    const entry = `import { ${toy} } from '../../../../${TOYS}';\n${list}.push(${toy});\n`;
    appendFileSync(join(root, 'src/environments', folder, 'catalog/list.ts'), entry);
  }
  execFileSync(process.execPath, ['scripts/build.mjs'], { cwd: root });
  site.launcher = { ...site.launcher, root };
});

function push(name: string, source: object) {
  const manifest = { name, version: '1', source: { kind: 'toy', ...source } };
  return site.json(['env', 'push', site.folder({ 'environment.yaml': JSON.stringify(manifest) })]);
}

test('a new driver is pushed, evaluated and reported on, and admission keeps to its traits', async () => {
  expect((await push('dial', { train: [10, 20], eval: [31, 42, 54, 66] })).splits).toEqual({ train: 2, eval: 4 });
  const experiment = site.experiment('python3 play.py', { 'play.py': PLAY });
  const run = await site.run(`eval ${experiment} --environment dial`);
  expect(run.report).toMatchObject({ score: 0.75, verifier: 'the dial' });
  expect(run.episodes.components).toEqual({ exact: 0.75, unlocked: 1 });
  expect((await site.json(`job samples ${run.run_id}`))[0]).toMatchObject({
    environment: 'admin/dial@1',
    opening: [{ role: 'system' }, { role: 'user' }],
    components: { unlocked: 1 },
    steps: [{ id: 'a', turn: { text: 'I unlock it.' } }, {}, { turn: { finish_reason: 'stop' } }],
  });

  expect((await site.tp(`job samples ${run.run_id}`)).stdout).toMatch(
    /opening \(system\): Use the dial\..*text: I unlock it\..*environment \(user\): Is that all\?/s,
  );

  expect((await site.refusal(`job rescore ${run.run_id}`)).message).toContain('only as it is played');
  await push('caged', { train: [10], sandboxed: true });
  expect((await site.refusal(`submit ${experiment} --environment caged`)).code).toBe('sandbox_unavailable');
});

test("an endpoint is offered a new driver's tools as they change, and hears what it says after a call", async () => {
  await push('offered', { train: [10], eval: [31] });
  const model = await scriptedService(({ body: { messages, tools } }) => {
    if (messages.at(-1).content === 'Is that all?') return { body: completion('Yes.') };
    const tool_calls = [{ function: { name: tools.at(-1).function.name, arguments: '{"to": 7031}' } }];
    return { body: { choices: [{ finish_reason: 'tool_calls', message: { tool_calls } }] } };
  });
  const run = await site.run(`eval --environment offered --model-url ${model.url} --model m`, { cwd: site.dir });
  expect(run.report).toMatchObject({ score: 1 });
  expect(model.received).toHaveLength(3);
});

test('a new verifier kind scores a training run', async () => {
  await site.pushEnvironment({ verifier: { kind: 'near', within: 2 } });
  const run = await site.run(`submit ${site.experiment('node guess.mjs', { 'guess.mjs': GUESS })} --environment sums`);
  expect(run.episodes).toMatchObject({ scored: 2, mean_reward: 0.5, components: { distance: 5 } });
});
