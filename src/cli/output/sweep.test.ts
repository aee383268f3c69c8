import { expect, onTestFinished, test, vi } from 'vitest';
import type { Run } from '../../contract/api/runs.ts';
import { sweepResult } from './sweep.ts';

function sweepOver(key: string) {
  const said = vi.spyOn(console, 'error').mockImplementation(() => {});
  onTestFinished(() => said.mockRestore());
  const runs = [2, 1].map((rank) => ({
    run_id: `run-${rank}`,
    experiment: 'student',
    state: 'succeeded',
    environments: [],
    rank,
    sweep: { id: 'sweep-1', settings: { [key]: `0.${rank}` } },
    validation: { step: 5, metric: 'loss', value: rank, at_worst: rank, unscored: 0, saved: true, tasks: null },
  }));
  return { text: sweepResult(runs as unknown as Run[]).text, warnings: said.mock.calls.flat() };
}

test('the command that evaluates the best run has its settings, and asks for an environment if it had none', () => {
  expect(sweepOver('learning_rate')).toEqual({
    text: expect.stringContaining(
      'tp eval student --run-id run-1 --step best --environment REF --set learning_rate=0.1',
    ),
    warnings: [],
  });
});

test.for([
  ['seed', 'validated on different tasks'],
  ['beta', 'changes how the loss is computed'],
])('losses over a grid of %s come with a warning', ([key = '', warning = '']) => {
  expect(sweepOver(key).warnings).toEqual([expect.stringContaining(warning)]);
});
