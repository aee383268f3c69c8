import { renameSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { findRecipe } from '../../../src/recipes/catalog/catalog.ts';
import { Deployment } from '../../support/deployment/deployment.ts';
import { lacks } from '../../support/machine/needs.ts';
import { standInRuntime } from '../../support/trainers/stand-in-runtime.ts';

describe.skipIf(await lacks("the system's python3"))('resuming a run whose Python has moved', () => {
  test("the submitter's own is not replaced", async () => {
    const site = Deployment.forTest();
    const venv = standInRuntime(site.folder({}), {});
    const env = { PATH: `${venv}/bin:${process.env.PATH}` };
    await site.json('server start');
    const { run_id } = await site.json(`submit ${site.experiment('exit 3')} --wait`, { env }, 1);
    renameSync(venv, `${venv}-moved`);
    expect(await site.refusal(`job resume ${run_id}`)).toEqual({
      code: 'runtime_unavailable',
      message: expect.stringContaining(`${venv}/bin/python3, which is gone`),
    });
    expect(await site.json('job ls')).toHaveLength(1);
  });

  test("a method's runtime is found where it is now", async () => {
    const site = Deployment.forTest();
    const { runtimeId, frameworkVersion } = findRecipe('trl/sft');
    const [before, after] = [join(site.home.runtimes, runtimeId), join(site.dir, 'moved')];
    // The job fails at its first import.
    standInRuntime(before, { trl: frameworkVersion });
    await site.json('new tuned --method trl/sft');
    await site.json(['dataset', 'push', 'rows', 'v1', site.folder({ 'rows.jsonl': '{"text": "a"}' })]);
    const { run_id } = await site.json('submit tuned --dataset rows --model ./none --wait', {}, 1);

    renameSync(before, after);
    expect((await site.refusal(`job resume ${run_id}`)).message).toContain('tp runtime install trl/sft');
    site.configure({ runtimes: { [runtimeId]: { python: after } } });
    const resumed = await site.json(`job resume ${run_id} --wait`, {}, 1);
    expect(resumed.spec.method_runtime.python.executable).toContain(after);
    expect(await site.log(resumed.run_id)).toContain('ModuleNotFoundError');

    // The folder is still there, but the administrator no longer offers it.
    site.configure({});
    expect((await site.refusal(`job resume ${resumed.run_id}`)).message).toContain('tp runtime install trl/sft');
  });
});
