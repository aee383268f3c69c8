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
  advice = 'Ask an administrator to set TUNEPLANE_SANDBOX_IMAGE. On your own machine, "export TUNEPLANE_SANDBOX_IMAGE=host" and "tp server stop" turn on a local one.',
): TrainplaneError {
  return new TrainplaneError(
    'sandbox_unavailable',
    `${environment} runs model-written code or sets sandbox.required, and there is no sandbox. ` +
      `Such code never runs in the training container instead. ${advice}`,
  );
}
