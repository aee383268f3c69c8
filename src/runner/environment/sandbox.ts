import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { runsOnServer } from '../../contract/api/runner-config.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import type { Confinement } from '../../contract/isolation.ts';
import type { JobSpec } from '../../contract/job-spec.ts';
import { Recovery } from '../../contract/recovery.ts';
import { Activity } from '../../episodes/activity.ts';
import { type Fault, FaultRate } from '../../episodes/fault-rate.ts';
import { unlessDiskIsFull } from '../../files/full-disk.ts';
import type { SandboxServer } from '../../sandbox/index.ts';
import { providerOf } from '../../sandbox/provider.ts';
import type { RunnerContext } from '../context/context.ts';

const FAULT_RATE = { code: 'fault_rate', subject: 'sandbox' };
const SANDBOX_FAULT = { code: 'sandbox_fault', subject: 'sandbox' };

export type RunSandbox = SandboxServer & { token: string };

/** The run's own sandbox server. Its faults are counted here, as clients such as verl's turn them into a score of 0. */
export async function startRunSandbox(
  { config, privateDir, journal, host }: RunnerContext,
  { sandbox: choice, supervision }: JobSpec,
  confinement: Confinement | undefined,
  fail: (reason: string) => void,
): Promise<RunSandbox | undefined> {
  if (!choice) return undefined;
  const { probeSandbox, startSandbox } = await import('../../sandbox/index.ts');
  const token = randomBytes(24).toString('hex');
  journal.masker.add([token]);
  const activity = new Activity();
  const rate = new FaultRate(supervision.faults, 'sandbox runs', activity);
  const record = (write: () => void) =>
    unlessDiskIsFull(write) || fail("The sandbox's faults cannot be recorded, as the disk is full.");
  const onStart = (): void => {
    activity.opened();
    activity.requestBegan();
  };
  const observe = (fault?: Fault): void => {
    const wasAlerting = rate.isAlerting;
    const ruling = rate.observe(fault);
    activity.requestEnded();
    activity.closed();
    if (ruling?.action === 'warn') record(() => journal.alert({ ...FAULT_RATE, message: ruling.message }));
    if (wasAlerting && !rate.isAlerting)
      record(() => journal.alert({ ...FAULT_RATE, over: true, message: 'Few of the latest sandbox runs faulted.' }));
    if (ruling?.action === 'stop') fail(ruling.message);
  };
  const recovery = new Recovery();
  const onResult = (): void => {
    if (recovery.succeed())
      record(() => journal.alert({ ...SANDBOX_FAULT, over: true, message: 'The sandbox runs code again.' }));
    observe();
  };
  const onFault = (_message: string, startedAt: number): void => {
    // The message may name a plugin's files, so it stays out of what the trainer can read.
    const message = 'The sandbox failed to run some code. A client that scores that as 0 is training on an outage.';
    if (recovery.fail()) record(() => journal.alert({ ...SANDBOX_FAULT, message }));
    record(() => journal.sandboxFault());
    observe({ source: 'sandbox', startedAt });
  };
  const provider = providerOf(choice, confinement, config.sandboxCache);
  // Admission could try only the server's own machine.
  const problem = !runsOnServer(config) && (await probeSandbox(provider));
  if (problem)
    throw new TrainplaneError(
      'sandbox_unavailable',
      `${problem} Ask an administrator to fix it where the runner runs.`,
    );
  const scratchDir = join(privateDir, 'sandbox');
  const server = await startSandbox({
    provider,
    host,
    token,
    concurrency: choice.concurrency,
    scratchDir,
    onStart,
    onFault,
    onResult,
  });
  return Object.assign(server, { token });
}
