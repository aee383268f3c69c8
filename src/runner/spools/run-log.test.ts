import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { folderOf } from '../../../test/support/files.ts';
import { MAX_LOG_LINE_CHARACTERS, MIB } from '../../contract/limits.ts';
import { RunLog } from './run-log.ts';

function open(dir = folderOf()) {
  const files = { plain: join(dir, 'log'), spool: join(dir, 'spool'), tail: join(dir, 'tail') };
  const alerts: string[] = [];
  const log = new RunLog(files, ({ code }) => alerts.push(code));
  return { dir, log, alerts, text: () => readFileSync(files.plain, 'utf8') };
}

const LINE = `${'é'.repeat(499)}.\n`;

test('every byte past the limit is either in the tail or counted as left out', () => {
  const { log, alerts, text } = open();
  log.limitTo(MIB);
  for (let line = 0; line < 5000; line++) log.write(LINE);
  log.writeLine('Traceback');
  log.end();
  log.writeLine('failed');
  const leftOut = Number(/\(([\d,]+) bytes\)/.exec(text())?.[1]?.replaceAll(',', ''));
  expect((text().split(LINE).length - 1) * 1000 + leftOut).toBe(5_000_000);
  expect(Buffer.byteLength(text())).toBeLessThan(MIB + 1000);
  expect(text().slice(-19)).toBe('.\nTraceback\nfailed\n');
  expect(alerts).toEqual(['log_limit', 'log_cut']);
});

test('a runner that recovers adds the tail of the one that died, once', () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const { dir, log, text } = open();
  log.limitTo(MIB);
  for (let line = 0; line < 2000; line++) log.write(LINE);
  log.write('last words');
  vi.runAllTimers();
  for (const next of ['first', 'second']) {
    const recovering = open(dir).log;
    recovering.end();
    recovering.writeLine(next);
  }
  expect(text().split('last words').slice(1)).toEqual(['\nfirst\nsecond\n']);
});

test('a line past the limit is broken between characters, but a progress bar is not', () => {
  const { log, text } = open();
  log.write('x'.repeat(MAX_LOG_LINE_CHARACTERS - 1));
  log.write('😀 more\n');
  expect(text().slice(MAX_LOG_LINE_CHARACTERS - 2)).toMatch(/^x\nlog: that line .*\n😀 more\n$/);
  for (let frame = 0; frame < 20; frame++) log.write(`\r${'#'.repeat(MIB)}`);
  expect(text().split('\n')).toHaveLength(4);
});
