// A scripted endpoint that plays the environment `desk`, whose rollouts then become datasets.
import type { Deployment } from '../deployment/deployment.ts';
import { completion, scriptedService } from '../deployment/service.ts';
import { fixture, jsonl } from '../files.ts';

/** A reply, a reply that is cut off, or tool calls with their arguments as the model spells them. */
export type Turn =
  string | { cut: string } | { text?: string; thought?: object; calls: [name: string, spelt: string][] };

/** For each task's id, the turns of each of its rollouts. */
export type Scripts = Record<string, Turn[][]>;

export const promptOf = (id: string) => `Please see to the ${id} job.`;

/** Publishes `desk` with these tasks, and plays each with `tp rollout`. Gives the run, and what the endpoint was sent. */
export async function playDesk(site: Deployment, scripts: Scripts, flags: string[] = []) {
  const tasks = (ids: string[]) => jsonl(ids.map((id) => ({ id, prompt: promptOf(id), answer: 'SECRET-ANSWER' })));
  await site.pushEnvironment(
    { name: 'desk', tools: 'plugin/desk.py:Desk', verifier: { kind: 'plugin', entry: 'plugin/desk.py:verify' } },
    {
      'train.jsonl': tasks(Object.keys(scripts)),
      'eval.jsonl': tasks(['held-out']),
      'plugin/desk.py': fixture('plugins/desk.py'),
    },
  );
  const left = new Map(
    Object.entries(structuredClone(scripts)).map(([id, rollouts]) => [promptOf(id), rollouts.flat()]),
  );
  const teacher = await scriptedService(({ body }) => {
    const prompt = body.messages.find(({ role }: { role: string }) => role === 'user').content;
    return { body: replyOf(left.get(prompt)?.shift() ?? '') };
  });
  const samples = String(Object.values(scripts)[0]?.length);
  const endpoint = ['--model-url', teacher.url, '--model', 'big-teacher', '--concurrency', '1', '--samples', samples];
  const { run_id } = await site.json(['rollout', '--environment', 'desk', ...endpoint, ...flags]);
  return { run: await site.ended(run_id), requests: teacher.received.map(({ body }) => body) };
}

function replyOf(turn: Turn): object {
  if (typeof turn === 'string') return completion(turn);
  if ('cut' in turn) return completion(turn.cut, { finish_reason: 'length' });
  const tool_calls = turn.calls.map(([name, spelt]) => ({
    id: `call-${name}`,
    type: 'function',
    function: { name, arguments: spelt },
  }));
  const message = { role: 'assistant', content: turn.text ?? null, tool_calls, ...turn.thought };
  return { choices: [{ index: 0, finish_reason: 'tool_calls', message }] };
}
