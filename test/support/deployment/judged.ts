import { join } from 'node:path';
import { Deployment } from './deployment.ts';
import { completion, type Reply, scriptedService } from './service.ts';

const RUBRIC = 'name: right\nversion: 1.0.0\ncriteria: [{name: right, description: It is right., scale: [0, 1]}]\n';

/** Full marks, for 110 tokens. */
export const VERDICT = completion(JSON.stringify({ criteria: [{ name: 'right', score: 1, reason: 'It is.' }] }));

/** A deployment whose environment `sums` is scored by a judge that answers as the test says. */
export async function judgedSite(answer: () => Reply | Promise<Reply>, judge: object, settings: object = {}) {
  const model = await scriptedService(answer);
  const site = Deployment.forTest();
  const configure = (ofJudge: object, others: object = {}) =>
    site.configure({ ...others, judge: { url: model.url, model: 'my-judge', ...ofJudge } });
  configure(judge, settings);
  await site.json(['rubric', 'push', join(site.folder({ 'r.yaml': RUBRIC }), 'r.yaml')]);
  await site.pushEnvironment({ verifier: { kind: 'rubric', rubric: 'right' } });
  return { site, model, configure };
}

/** No two are alike, so the judge's cache answers none. */
export function distinctReplies(count: number, prefix = 'reply'): string[] {
  return Array.from({ length: count }, (_, index) => `${prefix} ${index}`);
}
