import type { RemoteEnvironment } from '../../contract/job-spec.ts';
import { describeEnvironment, REMOTE_SPLIT_NOTICE, type RunEnvironment } from '../../contract/run-environment.ts';
import type { RunnerContext } from '../context/context.ts';

/** The contract's two launcher lines. `where` must hold no secret. */
export function announceEnvironment(
  { journal }: RunnerContext,
  { ref, protocol, split }: Pick<RunEnvironment, 'ref' | 'protocol' | 'split'>,
  where: string,
): void {
  journal.notice(`environment: ${ref} (${protocol}) served at ${where}`);
  journal.notice(`environment: split=${split}`);
}

export function announceRemote(context: RunnerContext, remote: RemoteEnvironment): void {
  announceEnvironment(context, describeEnvironment(remote), new URL(remote.url).origin);
  context.journal.notice(`remote: ${REMOTE_SPLIT_NOTICE}`);
}
