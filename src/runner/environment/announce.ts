import type { RemoteEnvironment } from '../../contract/job-spec.ts';
import { formatReference } from '../../contract/reference.ts';
import type { RunEnvironment } from '../../contract/run-environment.ts';
import { REMOTE_SPLIT_NOTICE } from '../../contract/run-environment.ts';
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
  const environment = { ref: formatReference(remote), protocol: 'openenv-remote', split: remote.split } as const;
  announceEnvironment(context, environment, new URL(remote.url).origin);
  context.journal.notice(`remote: ${REMOTE_SPLIT_NOTICE}`);
}
