import { TrainplaneError } from './errors.ts';

export type SandboxChoice = ({ kind: 'bubblewrap'; image: string } | { kind: 'fusion'; url: string }) & {
  concurrency: number;
};

/** A service of the platform's that a job or a plugin may call. */
export interface Binding {
  endpoint: string;
  token: string;
}

export function sandboxUnavailable(
  environment: string,
  advice = 'Ask an administrator to set TUNEPLANE_SANDBOX_IMAGE.',
): TrainplaneError {
  return new TrainplaneError(
    'sandbox_unavailable',
    `${environment} declares or implies sandbox.required, and there is no sandbox; model-written code never runs in the training ` +
      `container instead. ${advice}`,
  );
}
