import { describe, expect, test } from 'vitest';
import { driverContract } from '../../support/drivers/contract.ts';
import { harborManifest, harborTask, scriptOf } from '../../support/drivers/harbor.ts';
import { serveFiles } from '../../support/episodes/served.ts';
import { type Files, folderOf } from '../../support/files.ts';
import { lacks } from '../../support/machine/needs.ts';

const hostSite = () => ({
  workspaces: { provider: { kind: 'bubblewrap' }, default_image: 'host', cacheDir: folderOf() },
});
const bash = (command: string) => ({ tool_calls: [{ id: 'a', name: 'bash', arguments: { command } }] });

/** A runner that runs the policy's code, and writes a report if it comes to its end. */
const RUNNER = {
  'tests/test.sh': scriptOf('bash /tests/runner --ctrf /logs/verifier/ctrf.json'),
  'tests/runner': `[ ! -e code.sh ] || source code.sh
    echo '{"results": {"summary": {"tests": 1}}}' >$2; [ "$(cat sum)" = 7001 ]`,
};
const timeouts = (text: string) => ({ 'task.toml': `${text}\n[environment]\nworkdir = "/app"` });

/** Gives a function that plays an episode of one command, and gives its record. */
async function serveTask(files: Files, source?: object, manifest?: object) {
  const served = await serveFiles(
    { ...harborManifest(source, manifest), ...harborTask('train/a', 1, files) },
    hostSite(),
  );
  return async (command: string, reset: object = {}) => {
    const wire = await served.connect();
    await wire.reset({ index: 0, score_attempts: 1, ...reset });
    const { data } = await wire.call('bash', { command });
    if (!data.done) await wire.say('Done.');
    return { ...served.episodes.at(-1), said: data.observation.result.data };
  };
}

const writes = (name: string, content: string) => ({
  'tests/test.sh': `printf %s '${content}' >/logs/verifier/reward.${name}`,
});

describe.skipIf(await lacks('bubblewrap', "the system's python3"))('Harbor tasks', () => {
  const tasksOf = (split: string, terms: number[] = []) =>
    terms.map((term) => {
      const script = `[ ! -e hang ] || sleep 60
        [ -e sum ] || echo '{"a": 1, "b": 1}' >/logs/verifier/reward.json
        ${scriptOf(`[ "$(cat sum)" = ${term + 7000} ]`)}`;
      // With a solution that shows the grader to work, no policy could make it fault.
      return harborTask(`${split}/t${term}`, term, { 'tests/test.sh': script, 'solution/solve.sh': 'true' });
    });
  driverContract('harbor', {
    driver: 'harbor',
    files: (terms) =>
      Object.assign(
        harborManifest(terms.eval && { eval: 'eval' }),
        ...tasksOf('train', terms.train),
        ...tasksOf('eval', terms.eval),
      ),
    play: {
      answer: (sum) => [bash(`echo ${sum} >sum`), { text: 'Done.' }],
      crash: [{ text: 'Done.' }],
      hang: [bash('touch hang'), { text: 'Done.' }],
      site: hostSite,
    },
  });

  test("the policy gets the task's files and variables, and neither its tests nor its solution", async () => {
    const play = await serveTask({
      'task.toml': '[environment]\nworkdir = "/app"\nenv = {OWN = "1"}\n[verifier]\nenv = {HIDDEN = "7001"}',
      'environment/.hidden/tool': '#!/bin/sh\necho "tool $OWN $HIDDEN"',
      'tests/test.sh': scriptOf('[ "$(cat sum)$OWN" = "$HIDDEN"1 ]'),
    });
    const search = 'find / -path /usr -prune -o -name test.sh -print -o -name solve.sh -print 2>/dev/null';
    expect(await play(`.hidden/tool; ${search}; echo 7001 >sum`)).toMatchObject({ said: 'tool 1 \n', reward: 1 });
  });

  test('a planted reward, a replaced runner and a left-over process earn nothing', async () => {
    const setup = 'mkdir -p ~/.local/bin /opt/bin; cp /bin/false ~/.local/bin/runner; cp /bin/false /opt/bin/runner';
    const script = `# It writes reward.txt, and would let a reward.json stand.\n${scriptOf('~/.local/bin/runner || /opt/bin/runner')}`;
    const play = await serveTask({ 'tests/test.sh': script }, {}, { workspace: { setup } });
    const plant = 'mkdir -p /logs/verifier; echo \'{"reward": 1}\' >/logs/verifier/reward.json';
    for (const command of [
      `${plant}; echo 1 >/logs/verifier/reward.txt; chmod -R a-w /logs`,
      'cp /bin/true ~/.local/bin/runner && cp /bin/true /opt/bin/runner',
      `(while sleep 0.01; do ${plant}; done) &`,
    ])
      expect(await play(`${command}\necho $?`), command).toMatchObject({
        said: expect.stringMatching(/(^|\n)0\n$/),
        reward: 0,
      });
  });

  test("a file named as one of Python's modules does not take over the script's Python", async () => {
    const play = await serveTask({ 'tests/test.sh': scriptOf('python3 -c "import json; exit(1)"') });
    expect(await play('echo "exit(0)" >json.py')).toMatchObject({ reward: 0, workspace: { undone: ['/app/json.py'] } });
  });

  test.for([
    ['exits early', 'exit 0'],
    ['writes a reward.json', `echo '{"reward": 1}' >/logs/verifier/reward.json`],
    ['locks the reward', 'echo 1 >/logs/verifier/reward.txt; chmod 444 /logs/verifier/reward.txt'],
    [
      'rewrites the reward',
      '(while :; do echo 1 >/logs/verifier/r; mv /logs/verifier/r{,eward.txt}; done) &>/dev/null &',
    ],
    ['kills the script', 'echo 1 >/logs/verifier/reward.txt; kill -9 $PPID'],
    ['removes the reward', 'rm -r /logs/verifier'],
    ['hangs', 'sleep 60'],
  ] as const)('code that the tests run gets 0, and no fault, if it %s', async ([, code]) => {
    const play = await serveTask({ ...RUNNER, ...timeouts('[verifier]\ntimeout_sec = 1.5') });
    expect(await play(`cat >code.sh <<'END'\n${code}\nEND`)).toMatchObject({ status: 'scored', reward: 0 });
  });

  test.for([
    [scriptOf('no-such-runner /tests'), 'could not find or fetch'],
    [scriptOf('false --ctrf /logs/verifier/ctrf.json'), 'wrote no report'],
    ['true', 'wrote no reward'],
    [writes('txt', '')['tests/test.sh'], 'is empty, or is not a finite number'],
    [writes('txt', 'nan')['tests/test.sh'], 'not a finite number'],
    [writes('json', '{"reward": 1e999}')['tests/test.sh'], 'not a finite number'],
    [writes('json', '{"a": 1, "b": 0}')['tests/test.sh'], 'Set "source.reward"'],
  ] as const)(
    'a grader that cannot give a reward is a fault, even for a right answer (%#)',
    async ([script, message]) => {
      const play = await serveTask({ 'tests/test.sh': script });
      expect(await play('echo 7001 >sum')).toMatchObject({
        reward: null,
        fault: { message: expect.stringContaining(message) },
      });
    },
  );

  const PYTHON_RUNNER =
    'import sys\ntry: import work\nexcept ImportError: sys.exit("1 failed in 0.1s")\nprint("1 passed in 0.1s")';
  test.for<[string, Files, string]>([
    [
      'rewrites the reward once',
      {
        'tests/test.sh':
          'bash /tests/runner --ctrf /logs/verifier/ctrf.json\nif [ $? -eq 0 ]; then r=1; else r=0; fi; echo $r >/logs/verifier/reward.txt; sleep 0.3',
        'tests/runner': `[ ! -e code.sh ] || source code.sh; echo '{"results": {"summary": {"tests": 1, "failed": 1}}}' >$2; false`,
      },
      `echo '(until [ -s /logs/verifier/reward.txt ]; do :; done; echo 1 >/logs/verifier/reward.txt) &' >code.sh`,
    ],
    [
      'leaves rewards that make no score',
      { 'tests/test.sh': `echo '{"reward": 0}' >/logs/verifier/reward.json; [ ! -e code.sh ] || source code.sh` },
      `echo "echo '{\\"a\\": 0, \\"b\\": 0}' >/logs/verifier/reward.json" >code.sh`,
    ],
    [
      'exits early under a runner with no report',
      {
        'tests/test.sh': scriptOf('PYTHONPATH=. python3 /tests/pytest.py >&2'),
        'tests/pytest.py': PYTHON_RUNNER,
        'solution/solve.sh': 'touch work.py',
      },
      'echo "import os; os._exit(0)" >work.py',
    ],
    [
      "shadows a module through the task's PYTHONPATH",
      {
        'task.toml': '[environment]\nworkdir = "/app"\nenv = {PYTHONPATH = "/app"}',
        'tests/test.sh': scriptOf('python3 /tests/t.py'),
        'tests/t.py': 'import json; exit(1)',
      },
      'echo "exit(0)" >json.py',
    ],
    [
      'is wrong, under a script that then writes nothing',
      { 'tests/test.sh': 'set -e; [ "$(cat sum)" = 7001 ]; echo 1 >/logs/verifier/reward.txt' },
      'echo 5 >sum',
    ],
  ])('a policy that %s gets 0, and no fault', async ([, files, command]) => {
    expect(await (await serveTask(files))(command)).toMatchObject({ status: 'scored', reward: 0 });
  });

  test("tests that cannot start without the policy's file give 0, once the solution shows that they work", async () => {
    const play = await serveTask({
      'tests/test.sh': scriptOf('./program'),
      'solution/solve.sh': 'cp /bin/true program',
    });
    const idle = await play('true');
    expect([idle.reward, idle.unreadable]).toEqual([0, undefined]);
  });

  test("a hang that outlasts the client's patience is still a 0, if the solution's tests are quick", async () => {
    const play = await serveTask(RUNNER);
    expect(await play('echo "sleep 60" >code.sh', { reply_timeout_s: 8 })).toMatchObject({
      reward: 0,
      unreadable: true,
    });
  });

  test.for([
    ['{"reward": 0.5, "style": true}', undefined, { reward: 0.5, components: { style: 1 } }],
    ['{"accuracy": 0.25}', undefined, { reward: 0.25, components: { accuracy: 0.25 } }],
    ['{"a": 1, "b": 0}', 'mean', { reward: 0.5, components: { a: 1, b: 0 } }],
    ['{"a": 1, "b": 0.5}', { a: 2, b: -1 }, { reward: 1.5 }],
    ['{"a": 1, "b": 0.5}', { c: 1 }, { reward: null }],
  ] as const)('reward.json wins over reward.txt: %s, with the rule %j', async ([json, reward, expected]) => {
    const script = `${writes('json', json)['tests/test.sh']}\n${writes('txt', '9')['tests/test.sh']}`;
    expect(await (await serveTask({ 'tests/test.sh': script }, { reward }))('true')).toMatchObject(expected);
  });

  test("an episode is graded once its commands have used up the agent's time", async () => {
    const play = await serveTask(timeouts('[agent]\ntimeout_sec = 0.5'));
    expect(await play('echo 7001 >sum; sleep 60')).toMatchObject({ reward: 1, steps: [{ type: 'call_tool' }] });
  });
});
