import { TrainplaneError } from './errors.ts';
import { pluginsOf, type Serving } from './serving.ts';

export type SandboxChoice = ({ kind: 'bubblewrap'; image: string } | { kind: 'fusion'; url: string }) & {
  concurrency: number;
};

/** A service of the platform's that a job or a plugin may call. */
export interface Binding {
  endpoint: string;
  token: string;
}

/** What the log says of an environment whose plugins have no sandbox. */
export function fallbackNotice(serving: Serving, sandbox: Binding | undefined): string | undefined {
  if (sandbox || pluginsOf(serving).length === 0) return undefined;
  return 'sandbox: none, so code that a plugin runs through tuneplane.sandbox runs in a subprocess of that plugin';
}

export function sandboxUnavailable(
  environment: string,
  advice = 'Ask an administrator to set TUNEPLANE_SANDBOX_IMAGE.',
): TrainplaneError {
  return new TrainplaneError(
    'sandbox_unavailable',
    `${environment} declares sandbox.required, and there is no sandbox; model-written code never runs in the training ` +
      `container instead. ${advice}`,
  );
}
