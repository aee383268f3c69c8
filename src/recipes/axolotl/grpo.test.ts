import { expect, test } from 'vitest';
import { commandOf, configOf } from '../../../test/support/trainers/recipes.ts';
import { axolotlGrpo } from './grpo.ts';

test('the template trains as it is, with numbers as numbers and the overrides last', () => {
  const set = ['learning_rate=1e-7', 'trl.beta=0.1', 'auto_find_batch_size=true'];
  const argv = commandOf(axolotlGrpo, { set, overrides: ['trl.temperature=0.5'] });
  expect(argv.toSpliced(3, 1)).toEqual(['python3', '-m', 'tuneplane._methods.axolotl_grpo', 'trl.temperature=0.5']);
  expect(JSON.parse(argv[3] ?? '')).toMatchObject({ learning_rate: 1e-7, trl: { beta: 0.1, num_generations: 8 } });
});

test('an evaluation loads and prompts the model as training did', () => {
  const set = ['trl.max_completion_length=77', 'chat_template_kwargs.enable_thinking=false', 'revision_of_model=v2'];
  expect(JSON.parse(commandOf(axolotlGrpo, { operation: 'eval', set }).at(-1) ?? '')).toMatchObject({
    eval: { max_tokens: 77 },
    chat_template_kwargs: { enable_thinking: false },
    model_init_kwargs: { revision: 'v2' },
  });
});

test.each([
  ['trl: {async_prefetch: true}', 'would count a fault as a reward of 0'],
  ['trl: {use_data_producer: true}', 'would count a fault as a reward of 0'],
  ['context_parallel_size: 2', 'would count a fault as a reward of 0'],
  ['plugin_args: {context_parallel_size: 2}', "only a plugin's keys belong here"],
  ['trl: {reward_funcs: [acme/reward-model]}', 'write module.function'],
  ['test_datasets: [{path: a}]', 'The tasks come from --environment'],
  ['base_model: m', 'Name the model with "model"'],
  ['micro_batchsize: 4', 'Did you mean "micro_batch_size"?'],
  ['trl: {num_generatons: 4}', 'Did you mean "num_generations"?'],
])('%s is refused', (line, message) => {
  expect(() => configOf(axolotlGrpo, `model: m\n${line}`)).toThrow(message);
});

test.each(['trl.async_prefetch=true', 'trl={async_prefetch: true}'])('a profile may not set %s', (override) => {
  expect(() => commandOf(axolotlGrpo, { overrides: [override] })).toThrow('would count a fault');
});
