import { chmodSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { Deployment } from '../support/deployment/deployment.ts';
import { type Files, fixture, writeFiles } from '../support/files.ts';
import { lacks } from '../support/machine/needs.ts';
import { standInRuntime } from '../support/trainers/stand-in-runtime.ts';

const NO_GPUS = '#!/bin/sh\n';
const H100S = fixture('machine/nvidia-smi');

function machine(files: Files) {
  const site = Deployment.forTest();
  const bin = site.folder({ uv: fixture('machine/uv'), 'nvidia-smi': NO_GPUS, ...files });
  for (const program of ['uv', 'nvidia-smi']) chmodSync(join(bin, program), 0o755);
  site.env.PATH = `${bin}:${site.env.PATH}`;
  const lastCall = () => readFileSync(join(bin, 'calls'), 'utf8').trim().split('\n').at(-1) ?? '';
  return { site, bin, lastCall };
}

describe.skipIf(await lacks("the system's python3"))('tp runtime install', () => {
  test.each([
    ['trl/grpo', { chosen: 'torch==2.13.0+cpu' }, 'auto', 'has no GPU, so it gets the CPU build'],
    ['trl/grpo', { chosen: 'torch==2.13.0+cu126', 'nvidia-smi': H100S }, 'auto', 'Compiling the modules'],
    ['trl/grpo', {}, undefined, "Request failed after 3 retries). Taking PyPI's"],
    ['trl/grpo --torch-backend cu126', {}, 'cu126', 'Installing the packages'],
    ['skyrl/grpo', { chosen: 'torch==2.14.0+cpu' }, undefined, "vLLM's kernels"],
  ])('%s chooses a build of PyTorch, and says so (%#)', async (words, files, backend, said) => {
    const { site, lastCall } = machine(files);
    expect(await site.tp(`runtime install ${words}`)).toMatchObject({ code: 0, stderr: expect.stringContaining(said) });
    expect(/--torch-backend=(\S+)/.exec(lastCall())?.[1]).toBe(backend);
  });

  test('a driver that is too old for every CUDA build does not get the CPU one', async () => {
    const { site } = machine({ chosen: 'torch==2.13.0+cpu', 'nvidia-smi': H100S });
    expect((await site.refusal('runtime install trl/grpo')).message).toMatch(/H100.*Upgrade the driver/);
    expect(existsSync(join(site.home.runtimes, 'trl-1.20.0'))).toBe(false);
  });

  test('an extra does not change the build that was chosen for other nodes', async () => {
    const { site, lastCall } = machine({ chosen: 'torch==2.13.0+cpu' });
    standInRuntime(join(site.home.runtimes, 'trl-1.20.0'), { torch: '2.13.0+cu126' });
    await site.json('runtime install trl/grpo --with deepspeed');
    expect(lastCall()).toContain('--torch-backend=cu126');
  });

  test('extras are added to an installed runtime and kept, and a failed rebuild leaves it in place', async () => {
    const { site, bin, lastCall } = machine({});
    const { dir } = await site.json('runtime install trl/grpo --with vllm');
    expect(await site.json('runtime install trl/grpo --with vllm')).toMatchObject({ created: false });
    expect(await site.json('runtime install trl/sft --with deepspeed')).toMatchObject({ dir, created: true });
    expect(lastCall()).toMatch(/vllm==\S+ deepspeed==/);

    expect((await site.refusal('runtime install trl/grpo --with vlm')).message).toContain('vllm, deepspeed');
    expect((await site.refusal('runtime install trl/grpo --torch-backend cpu')).message).toContain("vLLM's kernels");
    writeFiles(bin, { broken: '' });
    await site.json('runtime install trl/grpo --reinstall', {}, 1);
    expect(existsSync(join(dir, 'bin', 'python'))).toBe(true);
  });
});
