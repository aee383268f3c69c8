import { expect } from 'vitest';
import type { Deployment } from '../deployment/deployment.ts';
import { fixture } from '../files.ts';

/** Runs a long job, and checks what the console reads of it. */
export async function expectLongRunToBeBrowsable(site: Deployment): Promise<void> {
  const experiment = site.experiment('node long-run.mjs', { 'long-run.mjs': fixture('jobs/long-run.mjs') }, 'long_run');
  const { run_id: id, log } = await site.run(`submit ${experiment}`);
  const api = site.api();
  const loss = { kind: 'metric', name: 'loss' } as const;

  expect(await api.series(id)).toContainEqual({ ...loss, from: 1, to: 20_000, count: 19_999, gaps: 1 });
  const buckets = await api.buckets(id, { ...loss, points: 20 });
  const holding = (step: number) => buckets.find(({ from, to }) => from <= step && step <= to);
  expect(buckets.length).toBeLessThanOrEqual(20);
  expect(buckets.reduce((sum, { count }) => sum + count, 0)).toBe(19_999);
  expect([holding(12_345)?.max, holding(777)?.min, holding(15_000)?.gaps]).toEqual([900, -900, 1]);
  expect(await api.buckets(id, { ...loss, from: 14_999, to: 15_000, points: 20 })).toMatchObject([
    { from: 14_999, mean: 1, gaps: 0 },
    { from: 15_000, mean: null, gaps: 1 },
  ]);
  expect(await api.buckets(id, { kind: 'metric', name: 'huge', points: 1 })).toMatchObject([
    { count: 2, mean: Number.MAX_VALUE },
  ]);

  let window = await api.logWindow(id, {});
  expect(window.text.length).toBeLessThan(log.length / 2);
  let read = window.text;
  while (window.first > 1) {
    window = await api.logWindow(id, { before: window.first });
    read = window.text + read;
    expect(window.line).toBe(log.slice(0, log.length - read.length).split('\n').length);
  }
  expect(read).toBe(log);

  const lineOf = (text: string) => log.split('\n').findIndex((line) => line.includes(text)) + 1;
  expect(await api.searchLog(id, { text: 'NEEDLE', after: 0 })).toMatchObject({
    matches: [
      { line: lineOf('Nee'), text: 'a Needle' },
      { line: lineOf('100%'), text: 'needle 100%' },
    ],
    next: null,
  });
  const found: string[] = [];
  for (let after: number | null = 0; after !== null; ) {
    const page = await api.searchLog(id, { text: 'line 1', after });
    found.push(...page.matches.map(({ text }) => text));
    after = page.next;
  }
  expect(found).toEqual(log.split('\n').filter((line) => line.includes('line 1')));

  expect(await api.runs({ search: 'LONG_R admin', sparklines: true })).toMatchObject([{ run_id: id, sparkline: [] }]);
  expect(await api.runs({ search: 'l_ng%' })).toEqual([]);
}
