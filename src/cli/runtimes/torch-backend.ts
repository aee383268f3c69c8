// PyPI has one build of PyTorch for Linux, with 3 GB of the newest CUDA. The others are on PyTorch's own index.

import { TrainplaneError } from '../../contract/errors.ts';
import { listGpus } from '../../isolation/nvidia-smi.ts';
import { note, warn } from '../output/result.ts';
import { runStep } from './step.ts';

/** Not one of uv's backends: it leaves PyTorch to the ordinary index. */
export const FROM_PYPI = 'pypi';

interface Need {
  /** uv's command to install into the new environment. */
  install: string[];
  requirements: string[];
  /** Whether a package has kernels that were compiled against PyPI's build. */
  hasKernels: boolean;
  asked?: string;
  /** The version of PyTorch in a runtime that is only gaining an extra. */
  installed?: string;
}

/** Gives a value for uv's `--torch-backend`, or `FROM_PYPI`. */
export async function chooseTorchBackend(need: Need): Promise<string> {
  const { install, requirements, hasKernels, asked, installed } = need;
  if (hasKernels) {
    const because = "vLLM's kernels are compiled for the build of PyTorch that is on PyPI";
    if (asked && ![FROM_PYPI, 'auto'].includes(asked))
      throw new TrainplaneError('usage', `--torch-backend ${asked}: ${because}. Leave the flag out.`);
    note(`${because}, so it gets that one.`);
    return FROM_PYPI;
  }
  if (asked && asked !== 'auto') return asked;
  if (!asked && installed) return backendOf(installed);

  const pin = requirements.find((one) => one.startsWith('torch==')) ?? 'torch';
  const { ok, output } = await runStep({
    title: 'Choosing the build of PyTorch for this machine',
    command: [...install, '--dry-run', '--no-deps', '--torch-backend=auto', pin],
    output: 'kept',
  });
  if (!ok) {
    const cause = /^error: (.*)/m.exec(output)?.[1] ?? output.trim().split('\n').at(-1);
    warn([`PyTorch's own index gave no build for this machine (${cause}). Taking PyPI's, with about 3 GB of CUDA.`]);
    return FROM_PYPI;
  }
  if (/torch==\S+\+cpu/.test(output)) await requireNoGpu(pin);
  return 'auto';
}

/** The builds on PyTorch's own index have their backend as a local version, as in 2.13.0+cu126. */
export function backendOf(torchVersion: string | undefined): string {
  return torchVersion?.split('+')[1] ?? FROM_PYPI;
}

/** uv also settles for the CPU build when the driver is too old for every other. */
async function requireNoGpu(pin: string): Promise<void> {
  const gpus = await listGpus().catch(() => undefined);
  if (gpus?.length === 0) {
    note(`This machine has no GPU, so it gets the CPU build. For a cluster's GPUs, pass --torch-backend ${FROM_PYPI}.`);
    return;
  }
  const problem = gpus
    ? `No CUDA build of ${pin} runs with the driver of this machine's ${gpus[0]?.name}. Upgrade the driver`
    : '"nvidia-smi" fails on this machine, so no CUDA build can be chosen. Repair the driver';
  throw new TrainplaneError('runtime_unavailable', `${problem}, or pass --torch-backend cpu to do without GPUs.`);
}
