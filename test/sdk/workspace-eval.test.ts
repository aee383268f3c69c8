import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { INSTALL_ROOT } from '../../src/installation/installation.ts';
import { Deployment } from '../support/deployment/deployment.ts';
import { completion, scriptedService } from '../support/deployment/service.ts';
import { lacks } from '../support/machine/needs.ts';

const EXAMPLE = join(INSTALL_ROOT, 'examples', 'bugfix', 'environments', 'shop-bugs');

interface Row {
  id: string;
  prompt: string;
  solution: { calls: { tool_name: string; arguments: object }[] };
}

test.skipIf(await lacks('bubblewrap', "the system's python3"))(
  "an endpoint's model fixes the example's bugs over several turns",
  async () => {
    const site = Deployment.forTest({}, { TUNEPLANE_SANDBOX_IMAGE: 'host' });
    expect((await site.json(['env', 'push', EXAMPLE])).warnings).toEqual([]);

    const lines = readFileSync(join(EXAMPLE, 'eval.jsonl'), 'utf8').trim().split('\n');
    const rows: Row[] = lines.map((line) => JSON.parse(line));
    // It follows each task's solution, but for the postcode, where it only reads the file.
    const model = await scriptedService(({ body: { messages } }) => {
      const row = rows.find(({ prompt }) => prompt === messages[1].content);
      const taken = messages.filter(({ role }: { role: string }) => role === 'assistant').length;
      const call = row?.solution.calls.slice(0, row.id === 'postcode' ? 1 : undefined)[taken];
      if (!call) return { body: completion('Fixed.') };
      const spelt = { name: call.tool_name, arguments: JSON.stringify(call.arguments) };
      const message = { role: 'assistant', tool_calls: [{ id: `call-${taken}`, type: 'function', function: spelt }] };
      return { body: { choices: [{ finish_reason: 'tool_calls', message }] } };
    });
    const run = await site.run(`eval --environment shop-bugs --model-url ${model.url} --model scripted`);

    const episodes = await site.api().episodes(run.run_id, {});
    expect(Object.fromEntries(episodes.map(({ task_id, reward }) => [task_id, reward]))).toEqual({
      'next-working-day': 1,
      postcode: 0,
      'parcels-needed': 1,
    });
    const shown = model.received.flatMap(({ body }) =>
      body.messages.filter(({ role }: { role: string }) => role === 'tool'),
    );
    expect(shown).toContainEqual(expect.objectContaining({ content: expect.stringContaining('def next_working_day') }));
  },
);
