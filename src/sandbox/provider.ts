import { TrainplaneError } from '../contract/errors.ts';
import type { Confinement } from '../contract/isolation.ts';
import type { SandboxChoice } from '../contract/sandbox.ts';
import type { SandboxProvider } from './index.ts';

/** What a deployment's choice of sandbox comes to on this machine. It never falls back on less isolation. */
export function providerOf(
  choice: SandboxChoice,
  confinement: Confinement | undefined,
  cacheDir: string,
): SandboxProvider {
  if (choice.kind === 'fusion') return { kind: 'fusion', url: choice.url };
  if (confinement) return { kind: 'bubblewrap', image: choice.image, confinement, cacheDir };
  throw new TrainplaneError(
    'sandbox_unavailable',
    'TUNEPLANE_SANDBOX_IMAGE needs bubblewrap, which does not work here. Install it, or unset that.',
  );
}
