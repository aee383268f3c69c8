import { describe, expect, test } from 'vitest';
import { Deployment } from '../support/deployment/deployment.ts';
import { jsonl } from '../support/files.ts';
import { llamaServer } from '../support/machine/llama-server.ts';
import { lacks } from '../support/machine/needs.ts';

const CONTEXT = 256;
const PARIS = { prompt: 'What is the capital of France?', answer: 'Paris' };
const FILLER = 'and so on '.repeat(CONTEXT);
const VERIFIER = 'export const verify = (task, { text }) => text.includes(task.answer);';

describe.skipIf(await lacks('python3.10 or later'))("llama.cpp's server", () => {
  const site = Deployment.forSuite();
  const server = llamaServer(CONTEXT);

  async function commandFor(name: string, tasks: object[], manifest: object = {}, files: object = {}) {
    const verifier = { kind: 'plugin', entry: 'plugin/v.mjs:verify' };
    await site.pushEnvironment(
      { name, tasks: { eval: 'eval.jsonl' }, verifier, ...manifest },
      { 'eval.jsonl': jsonl(tasks), 'plugin/v.mjs': VERIFIER, ...files },
    );
    return `eval --environment ${name} --model-url ${server.url}/v1 --model smol --temperature 0 --concurrency 1`;
  }

  test('its tokens and cut-offs are recorded, and a comparison names the limit', async () => {
    const command = await commandFor('capitals', [PARIS]);
    const [roomy, cramped] = [
      await site.run(`${command} --max-tokens 40`),
      await site.run(`${command} --max-tokens 1`),
    ];
    expect(roomy.report).toMatchObject({ score: 1, truncated: 0, tokens: { prompt: 37 } });
    expect(cramped.report).toMatchObject({ score: 0, truncated: 1, tokens: { completion: 1 } });
    expect((await site.api().compare(roomy.run_id, cramped.run_id)).warnings[0]).toContain(
      'max_tokens: 40 for A, and 1 for B',
    );
  });

  test('a first prompt that does not fit is named, left out by --limit, or counted as failed', async () => {
    const command = `${await commandFor('long', [PARIS, { prompt: `Count ${FILLER}`, answer: 'never' }])} --max-tokens 16`;
    expect((await site.json(`${command} --wait`, {}, 1)).reason).toContain("do not fit the model's context");
    expect((await site.run(`${command} --limit 1`)).report).toMatchObject({ score: 1, part_of: 2 });
    expect((await site.run(`${command} --fail-long-prompts`)).report).toMatchObject({ score: 0.5, truncated: 1 });
  });

  test('a dialogue that outgrows the context is scored as it stands', async () => {
    const files = { 'plugin/talk.mjs': `export class Talk { respond() { return '${FILLER}'; } }` };
    const command = await commandFor('talk', [PARIS], { tools: 'plugin/talk.mjs:Talk' }, files);
    expect((await site.run(`${command} --max-tokens 16`)).report).toMatchObject({ score: 1, truncated: 1 });
  });
});
