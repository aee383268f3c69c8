import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import type { Runtime } from '../../src/contract/runtime.ts';
import { runtimeVariables } from '../../src/isolation/runtime.ts';
import { TRL } from '../../src/recipes/trl/shared.ts';
import { Deployment } from '../support/deployment/deployment.ts';
import { lacks } from '../support/machine/needs.ts';
import { installedUv } from '../support/machine/python.ts';
import { writeWheels } from '../support/trainers/wheel-folder.ts';

describe.skipIf(await lacks('python3', "the system's python3", 'Linux'))('packages that are added to a runtime', () => {
  const site = Deployment.forSuite();
  const dir = join(site.home.runtimes, TRL.runtimeId);
  const python = join(dir, 'bin', 'python');
  const INSTALL = 'runtime install trl/grpo';
  const BUILD = `${INSTALL} --python /usr/bin/python3 --torch-backend pypi`;
  const versionOf = (name: string) =>
    String(execFileSync(python, ['-c', `import ${name}; print(${name}.VERSION, end="")`], { stdio: 'pipe' }));
  const admit = async (): Promise<Runtime> =>
    (await site.json('submit agent --environment sums --dry-run')).spec.method_runtime;
  const inJob = (runtime: Runtime, script: string) =>
    String(execFileSync('/bin/sh', ['-c', script], { env: runtimeVariables(runtime), stdio: 'pipe' }));
  let wheels: string;
  let admitted: Runtime;
  let admittedWithNone: Runtime;

  /** A process of the runtime that imports a module only once it is told to. */
  async function startedEarlier(name: string) {
    const code = `print(flush=True); input(); import ${name}; print(${name}.VERSION, end="")`;
    const child = spawn(python, ['-c', code], { env: { VIRTUAL_ENV: dir } });
    onTestFinished(() => void child.kill());
    await once(child.stdout, 'data');
    return async () => {
      child.stdin.end('\n');
      return (await Promise.all([text(child.stdout), once(child, 'close')]))[0];
    };
  }

  beforeAll(async () => {
    wheels = await writeWheels(site.folder({}), {
      ...Object.fromEntries(TRL.runtime.requirements.map((pin) => [pin, ['wire<3']])),
      'transformers==4.0': [],
      'wire==1.0': [],
      'wire==2.0': [],
      'wire==3.0': [],
      'wandb==1.0': ['wire<2'],
      'wandb==2.0': ['transformers'],
      'dated==1.0': ['transformers<5'],
      'eager==1.0': ['wire>=3'],
      'damaged==1.0': [],
      'other==1.0': ['leaf'],
      'leaf==1.0': [],
      'fast==1.0': ['vllm'],
      'vllm==0.1': [],
      'deepspeed_kernels==1.0': [],
    });
    // uv reads this as a list, in which a space would end the path.
    const index = { UV_FIND_LINKS: `file://${encodeURI(wheels)}`, UV_OFFLINE: '1', UV_NO_CACHE: '1' };
    Object.assign(site.env, index, { PATH: `${dirname(await installedUv())}:${site.env.PATH}` });
    await site.json(BUILD);
    await site.pushEnvironment();
    await site.json('new agent --method trl/grpo');
    admittedWithNone = await admit();
  });

  test('a run that was refused is admitted once the package is added, and records its version', async () => {
    const submit = 'submit agent --environment sums --set report_to=wandb';
    expect((await site.refusal(submit)).message).toContain(`tp ${INSTALL} --with wandb`);
    const added = { created: false, packages: { wandb: '2.0' } };
    expect(await site.json(`${INSTALL} --with wandb`)).toMatchObject({ ...added, changed: true });
    expect(await site.json(`${INSTALL} --with wandb`)).toMatchObject({ ...added, changed: false });
    const { spec } = await site.ended(await site.start(submit));
    admitted = spec.method_runtime as Runtime;
    expect(admitted).toMatchObject({ packages: { wandb: '2.0' } });
    expect(String(execFileSync(join(dir, 'added', 'bin', 'wandb')))).toBe('2.0\n');
  });

  test('"runtime ls" shows them', async () => {
    expect((await site.tp('runtime ls')).stdout).toMatch(/^trl\/sft .* wandb 2\.0$/m);
  });

  test('another version may move what is not pinned, but not for a process that has started', async () => {
    const finish = await startedEarlier('wire');
    const { stdout, stderr } = await site.tp(`${INSTALL} --with WandB==1.0 --json`);
    const { packages, shadowed } = JSON.parse(stdout);
    expect([packages, shadowed]).toEqual([{ wandb: '1.0', wire: '1.0' }, { wire: '2.0' }]);
    expect(stderr).toContain("Jobs import wire 1.0, which was added, in place of the runtime's own 2.0");
    expect([versionOf('wandb'), versionOf('wire'), await finish()]).toEqual(['1.0', '1.0', '2.0']);
  });

  test('a run keeps the packages and programs that it was admitted with', async () => {
    expect(inJob(admitted, 'python -c "import wandb; wandb.main()"; wandb')).toBe('2.0\n2.0\n');
    expect(() => inJob(admittedWithNone, 'python -c "import wandb"')).toThrow(/No module named 'wandb'/);
    expect((await admit()).packages).toEqual({ wandb: '1.0', wire: '1.0' });
  });

  test.each([
    ['fast', /would bring in vllm.*Add --with vllm/],
    ['dated', /beside the method's pinned versions.*transformers<5/s],
    ['transformers==4.0', /beside the method's pinned versions/],
    ['eager', /wire>=3/],
    ['absent', /Check the spelling/],
    ['vllm==0.1', /this runtime pins vllm==/],
    ['--index-url=elsewhere', /name one package on PyPI/],
    ['./other', /name one package on PyPI/],
  ])('--with %s is refused', async (requirement, message) => {
    expect((await site.refusal(`${INSTALL} --with=${requirement}`)).message).toMatch(message);
  });

  test('a failure changes nothing', async () => {
    const layers = readdirSync(join(dir, 'layers'));
    writeFileSync(join(wheels, 'damaged-1.0-py3-none-any.whl'), 'This is no zip.');
    expect((await site.tp(`${INSTALL} --with other --with damaged`)).code).not.toBe(0);
    expect([versionOf('wandb'), readdirSync(join(dir, 'layers'))]).toEqual(['1.0', layers]);
    expect(() => versionOf('other')).toThrow(/No module named/);
  });

  test('adding or removing a package upgrades no other, and no dependency unless it has to', async () => {
    await site.json(`${INSTALL} --with other`);
    await writeWheels(wheels, { 'other==2.0': [], 'leaf==2.0': [], 'picky==1.0': ['leaf>=2'] });
    await site.json(`${INSTALL} --with deepspeed-kernels`);
    expect([versionOf('other'), versionOf('leaf')]).toEqual(['1.0', '1.0']);
    expect((await site.tp(`${INSTALL} --with picky`)).stderr).toContain('moves leaf from 1.0 to 2.0');
    await site.json(`${INSTALL} --without picky --without deepspeed-kernels`);
    expect([versionOf('other'), versionOf('leaf')]).toEqual(['1.0', '2.0']);
  });

  test('they survive a reinstall, whose earlier build stays while it is in use', async () => {
    const earlierBuilds = () => readdirSync(site.home.runtimes).filter((name) => name.includes('earlier'));
    const finish = await startedEarlier('trl');
    const queued = await admit();
    const { stdout, stderr } = await site.tp(`${BUILD} --reinstall --json`);
    expect(JSON.parse(stdout)).toMatchObject({ created: true, packages: { wandb: '1.0', other: '1.0' } });
    expect(stderr).toContain('A running job that is not confined');
    expect(inJob(queued, 'wandb')).toBe('1.0\n');
    expect(() => inJob(admitted, 'python -c pass')).toThrow(/rebuilt without the added packages/);
    expect(String(execFileSync(join(dir, 'added', 'bin', 'other')))).toBe('1.0\n');
    expect([earlierBuilds().length, await finish()]).toEqual([1, TRL.frameworkVersion]);

    expect((await site.json(`${INSTALL} --without wandb`)).packages).toEqual({ other: '1.0' });
    expect([earlierBuilds(), versionOf('wire')]).toEqual([[], '2.0']);
    expect((await site.refusal(`${INSTALL} --without wandb`)).message).toContain('Choose among other');
  });
});
