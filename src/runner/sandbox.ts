import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import type { Confinement } from '../contract/isolation.ts';
import type { SandboxChoice } from '../contract/sandbox.ts';
import { type SandboxServer, startSandbox } from '../sandbox/index.ts';
import { providerOf } from '../sandbox/provider.ts';
import type { RunnerContext } from './context.ts';

export type RunSandbox = SandboxServer & { token: string };

/** The run's own sandbox server. Its faults are counted here, as clients such as verl's turn them into a score of 0. */
export async function startRunSandbox(
  { order, privateDir, journal }: RunnerContext,
  choice: SandboxChoice,
  confinement: Confinement | undefined,
): Promise<RunSandbox> {
  const token = randomBytes(24).toString('hex');
  journal.masker.add([token]);
  let hasAlerted = false;
  const onFault = (): void => {
    // The message may name a plugin's files, so it stays out of what the trainer can read.
    const message = 'The sandbox failed to run some code. A client that scores that as 0 is training on an outage.';
    if (!hasAlerted) journal.alert({ code: 'sandbox_fault', message });
    hasAlerted = true;
    journal.sandboxFault();
  };
  const provider = providerOf(choice, confinement, order.sandboxCache);
  const scratchDir = join(privateDir, 'sandbox');
  const server = await startSandbox({ provider, token, concurrency: choice.concurrency, scratchDir, onFault });
  return Object.assign(server, { token });
}
