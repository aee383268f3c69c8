import { messageOf, TrainplaneError } from '../contract/errors.ts';
import type { PreparedImage } from './provider.ts';
import type { SessionOptions } from './session.ts';
import { Workspace } from './workspace.ts';

const PROGRAMS = ['cat', 'head', 'mkdir', 'rm', 'tar'];
const CHECK = `((BASH_VERSINFO[0] * 10 + BASH_VERSINFO[1] >= 44)) || echo "its bash is $BASH_VERSION"
for name in ${PROGRAMS.join(' ')}; do type -P $name >/dev/null || echo "it has no $name"; done; echo works`;

/** A workspace that cannot run commands would look like a policy that cannot, so each image is tried first. */
export async function tryImage(
  image: PreparedImage,
  { limits, network }: Pick<SessionOptions, 'limits' | 'network'>,
): Promise<void> {
  const container = await image.create({ limits, hasNetwork: network !== 'none' });
  const problem = await new Workspace(container, image.workdir)
    .bash(CHECK, 30_000)
    .then(
      ({ output }) => (output === 'works\n' ? undefined : output.split('\n')[0] || 'its shell gives no answer'),
      messageOf,
    )
    .finally(() => container.close());
  if (!problem) return;
  throw new TrainplaneError(
    'sandbox_unavailable',
    `The image ${image.record.name} does not work as a workspace (${problem}). It needs bash 4.4 or later, and ${PROGRAMS.join(', ')}.`,
  );
}
