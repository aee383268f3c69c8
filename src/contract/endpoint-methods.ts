export const ENDPOINT_EVAL_METHOD = 'builtin/eval';
export const ENDPOINT_ROLLOUT_METHOD = 'builtin/rollout';

export function asksEndpoint({ name }: { name: string }): boolean {
  return name === ENDPOINT_EVAL_METHOD || name === ENDPOINT_ROLLOUT_METHOD;
}
