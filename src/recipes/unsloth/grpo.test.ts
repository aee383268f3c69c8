import { expect, test } from 'vitest';
import { commandOf, configOf } from '../../../test/support/trainers/recipes.ts';
import { unslothGrpo } from './grpo.ts';

test('the template trains as it is, on a process for each GPU, with the overrides last', () => {
  const argv = commandOf(unslothGrpo, { set: ['unsloth.load_in_4bit=true'], gpus: 2, overrides: ['beta=0.1'] });
  expect(argv).toEqual(expect.arrayContaining(['--nproc-per-node=2', 'tuneplane._methods.unsloth_grpo']));
  expect(JSON.parse(argv.at(-2) ?? '')).toMatchObject({ learning_rate: 1e-5, unsloth: { load_in_4bit: true } });
  expect(argv.at(-1)).toBe('beta=0.1');
});

test.each([
  ['unsloth: {load_in_4bit: true}', 'quantised weights cannot be trained'],
  ['unsloth: {model_name: other}', 'name the model with "model"'],
  ['activation_checkpointing: true', 'unknown key "activation_checkpointing"'],
  ['num_generatons: 4', 'Did you mean "num_generations"?'],
])('%s is refused', (line, message) => {
  expect(() => configOf(unslothGrpo, `model: m\n${line}`)).toThrow(message);
});
