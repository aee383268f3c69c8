import { expect, test, vi } from 'vitest';
import { TrainplaneError } from '../contract/errors.ts';
import { whileServerIsAway } from './retry.ts';

const away = new TrainplaneError('server_unreachable', 'Away.');

test('a call is repeated while the server is away, and a refusal ends it', async () => {
  const refusal = new TrainplaneError('forbidden', 'No.');
  const call = vi.fn().mockRejectedValueOnce(away).mockRejectedValueOnce(away).mockRejectedValue(refusal);
  const onFirstFailure = vi.fn();
  await expect(whileServerIsAway(call, { forMs: 600_000, onFirstFailure })).rejects.toBe(refusal);
  expect(call).toHaveBeenCalledTimes(3);
  expect(onFirstFailure.mock.calls).toEqual([[away]]);
});

test('it gives up when its time is over, or when its signal aborts', async () => {
  const call = () => Promise.reject(away);
  await expect(whileServerIsAway(call, { forMs: 0 })).rejects.toBe(away);
  const stop = new AbortController();
  const options = { forMs: Number.POSITIVE_INFINITY, signal: stop.signal, onFirstFailure: () => stop.abort() };
  await expect(whileServerIsAway(call, options)).rejects.toMatchObject({ name: 'AbortError' });
});
