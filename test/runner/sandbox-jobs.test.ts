// The sandbox as jobs and plugins meet it. Its own limits and isolation are in sandbox.test.ts.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { INSTALL_ROOT } from '../../src/installation/installation.ts';
import { Deployment } from '../support/deployment/deployment.ts';
import { scriptedService } from '../support/deployment/service.ts';
import { attempt, expectAllToFault } from '../support/episodes/attempts.ts';
import { environmentFiles } from '../support/files.ts';
import { lacks } from '../support/machine/needs.ts';
import { virtualEnvironment } from '../support/machine/python.ts';

const CODING = join(INSTALL_ROOT, 'examples/coding/environments/coding-tasks');
const lacksTools = await lacks('bubblewrap', 'python3.10 or later', "the system's python3");

/** Verifiers that run the reply as bash, score what it prints, and swallow every error. Only a sleep may time out. */
const CARELESS = {
  'v.py': `from tuneplane import sandbox
def verify(task, rollout):
    timeout = 1 if rollout["text"].startswith("sleep") else 20
    try:
        run = sandbox.run_code(rollout["text"], "bash", stdin="1", files={"in/a": "2"}, fetch_files=["b"], timeout=timeout)
        return -1 if run.timed_out else run.exit_code or float(run.stdout + run.files.get("b", b"").decode())
    except Exception:
        return 0`,
  'v.mjs': `import { sandbox } from 'tuneplane';
const timeoutOf = (text) => (text.startsWith('sleep') ? 1 : 20);
export const verify = (task, { text }) =>
  sandbox.runCode(text, { language: 'bash', stdin: '1', files: { 'in/a': '2' }, fetchFiles: ['b'], timeout: timeoutOf(text) }).then(
    (run) => (run.timedOut ? -1 : run.exitCode || Number(run.stdout + (run.files.b ?? ''))),
    () => 0,
  );`,
};

describe.skipIf(lacksTools)('with a sandbox', () => {
  test('the coding example rewards working code, and nothing that only looks like it', async () => {
    const site = Deployment.forTest({}, { FORGE_SANDBOX_IMAGE: 'host' });
    await site.json(['env', 'push', CODING]);
    const { solution } = JSON.parse(readFileSync(join(CODING, 'train.jsonl'), 'utf8').split('\n')[0] ?? '');
    const rightOnes = [
      solution.text,
      `\`\`\`text\nA plan.\n\`\`\`\n${solution.text.replace('python', 'py')}`.replaceAll('\n', '\r\n'),
    ];
    const pretenders = [
      'import sys; sys.exit(0)',
      'import os; print("passed", flush=True); os._exit(0)',
      'def count_vowels(text): return 2',
      'class Any:\n  def __eq__(self, other): return True\ndef count_vowels(text): return Any()',
      'open("results.json", "wb").write(b"\\xff[[["); raise SystemExit',
      'while True: pass',
      'I cannot write that.',
    ];
    const run = await attempt(site, 'coding-tasks', [...rightOnes, ...pretenders]);
    expect(run).toMatchObject({ outcomes: [1, 1, ...pretenders.map(() => 0)], sandbox: { faults: 0 } });
    expect(run.log).not.toContain('sandbox: none');
  });

  test("a job gets all four variables, and Sandbox Fusion's own client works with them", async () => {
    const site = Deployment.forTest({ sandbox_concurrency: 3 }, { TUNEPLANE_SANDBOX_IMAGE: 'host' });
    const script = `import os
from sandbox_fusion import RunCodeRequest, run_code
base = os.environ["TUNEPLANE_JOB_SANDBOX_FUSION_URL"].removesuffix("/run_code")
print(run_code(RunCodeRequest(code="print(6 * 7)", language="python"), endpoint=base).run_result.stdout, end="")`;
    const experiment = site.experiment('python3 use.py; env | grep _SANDBOX_ | sort', { 'use.py': script });
    const { log } = await site.run(`submit ${experiment}`, { env: await virtualEnvironment('sandbox-fusion==0.3.4') });
    expect(log.replace(/:\d+/g, ':PORT').replaceAll('TUNEPLANE_JOB_SANDBOX_', '').split('\n')).toEqual([
      '42',
      'ENDPOINT=http://127.0.0.1:PORT',
      'FUSION_CONCURRENCY=3',
      expect.stringMatching(/^FUSION_URL=http:\/\/127.0.0.1:PORT\/.*\*\*\*\/run_code$/),
      'TOKEN=***',
      '',
    ]);
  });

  test.each([
    [{ sandbox_image: '/no/such/image' }, 'TUNEPLANE_SANDBOX_IMAGE is set'],
    [{ sandbox_image: 'host', bwrap: '/no/such/bwrap' }, 'bubblewrap'],
  ])('%j refuses jobs, and does not fall back', async (settings, message) => {
    const site = Deployment.forTest(settings);
    expect(await site.refusal(`submit ${site.experiment('true')}`)).toEqual({
      code: 'sandbox_unavailable',
      message: expect.stringContaining(message),
    });
  });
});

describe.skipIf(lacksTools).each(Object.entries(CARELESS))('the helper in %s', (file, source) => {
  const deployment = async (settings: object) => {
    const site = Deployment.forTest(settings);
    await site.pushEnvironment(
      { verifier: { kind: 'plugin', entry: `plugin/${file}:verify` } },
      { [`plugin/${file}`]: source },
    );
    return site;
  };

  test.each([{ sandbox_image: 'host' }, {}])(
    'gives the same results with %j, and the log says when there is no sandbox',
    async (settings) => {
      const programs = ['cat - in/a; printf 3 > b', 'exit 7', 'sleep 30', 'env | grep -c TUNEPLANE_ ; true'];
      const { outcomes, log } = await attempt(await deployment(settings), 'sums', programs);
      expect(outcomes).toEqual([123, 7, -1, 0]);
      expect(log.includes('sandbox: none, so code')).toBe(!('sandbox_image' in settings));
    },
  );

  test("faults the episode on an external sandbox's outage, though the plugin catches it", async () => {
    const broken = {
      status: 'SandboxError',
      message: 'No pods.',
      compile_result: null,
      run_result: null,
      executor_pod_name: null,
      files: {},
    };
    const notFound = { status: 'Finished', execution_time: 0, return_code: 127, stdout: '', stderr: 'not found' };
    const fusion = await scriptedService(({ path, body }) => {
      if (path === '/v1/ping') return { body: '"pong"' };
      if (['no toolchain', ''].includes(body.code))
        return { body: { ...broken, status: 'Failed', message: '', run_result: notFound } };
      return { error: { body: broken }, busy: { status: 504 }, crash: 'crash' as const }[String(body.code)] ?? {};
    });
    const site = await deployment({ sandbox_fusion_url: fusion.url });
    const run = await expectAllToFault(site, 'sums', ['error', 'busy', 'crash', 'no toolchain'], 'sandbox');
    expect(run).toMatchObject({
      sandbox: { faults: 4 },
      alerts: [{ code: 'sandbox_fault' }, { code: 'nothing_scored' }],
    });
    fusion.close();
    expect((await site.refusal(`submit ${site.experiment('true')}`)).code).toBe('sandbox_unavailable');
  });
});

describe.skipIf(lacksTools)('a job that calls the sandbox itself', () => {
  test('is told of its own bad arguments, which are no faults', async () => {
    const site = Deployment.forTest({ sandbox_image: 'host' });
    const script = `from tuneplane import sandbox
for arguments in ({"language": "py"}, {"files": {"../x": ""}}):
    try:
        sandbox.run_code("", **arguments)
    except ValueError:
        print("refused")`;
    const run = await site.run(`submit ${site.experiment('python3 use.py', { 'use.py': script })}`);
    expect(run).toMatchObject({ log: 'refused\nrefused\n', sandbox: { faults: 0 } });
  });

  test('has an alert for each outage, and only the one that passed is over', async () => {
    const ran = { status: 'Finished', execution_time: 0, return_code: 0, stdout: '', stderr: '' };
    const success = { status: 'Success', message: '', compile_result: null, run_result: ran, files: {} };
    const fusion = await scriptedService(({ path, body }) =>
      path === '/v1/ping' ? { body: '"pong"' } : body.code === 'down' ? { status: 500 } : { body: success },
    );
    const site = Deployment.forTest({ sandbox_fusion_url: fusion.url });
    const script = `import { sandbox } from 'tuneplane';
for (const code of ['down', 'down', ...Array(200).fill('up'), 'down']) await sandbox.runCode(code).catch(() => {});`;
    const { alerts } = await site.run(`submit ${site.experiment('node use.mjs', { 'use.mjs': script })}`);
    expect(alerts).toMatchObject([true, false].map((over) => ({ code: 'sandbox_fault', over })));
  });

  test('is ended by an outage that lasts, though it ignores every failure', async () => {
    const fusion = await scriptedService(({ path }) => (path === '/v1/ping' ? { body: '"pong"' } : { status: 500 }));
    const site = Deployment.forTest({ sandbox_fusion_url: fusion.url, fault_grace: 1 });
    const script = `import { sandbox } from 'tuneplane';
for (let run = 0; run < 2000; run++) await sandbox.runCode('1').catch(() => new Promise((resolve) => setTimeout(resolve, 20)));`;
    expect(
      await site.json(`submit ${site.experiment('node use.mjs', { 'use.mjs': script })} --wait`, {}, 1),
    ).toMatchObject({
      reason: expect.stringMatching(/fault rate.*sandbox runs faulted/),
      alerts: [{ code: 'sandbox_fault' }, { code: 'fault_rate' }],
    });
  });
});

test.skipIf(lacksTools)('"env serve" with a sandbox exits when a plugin cannot load', async () => {
  const site = Deployment.forTest({}, { TUNEPLANE_SANDBOX_IMAGE: 'host' });
  const dir = site.folder(environmentFiles({ tools: 'plugin/t.py:T' }, { 'plugin/t.py': 'import not_installed' }));
  expect((await site.json(['env', 'serve', dir], {}, 1)).error.message).toContain('not_installed');
});
