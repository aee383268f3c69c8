import type { RemoteEnvironment } from '../../contract/job-spec.ts';
import { type MixMember, shareText } from '../../contract/mix.ts';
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

export function announceMix({ journal }: RunnerContext, members: MixMember[]): void {
  for (const { ref, start, stop, weight } of members)
    journal.notice(
      `mix: ${ref} has the indexes ${start} to ${stop - 1}, and the weight ${weight} (${shareText(weight, members)})`,
    );
}

export function announceRemote(context: RunnerContext, remote: RemoteEnvironment): void {
  announceEnvironment(context, describeEnvironment(remote), new URL(remote.url).origin);
  context.journal.notice(`remote: ${REMOTE_SPLIT_NOTICE}`);
}
