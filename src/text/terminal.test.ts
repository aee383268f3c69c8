import { expect, test } from 'vitest';
import { shownLine } from './terminal.ts';

test.each([
  ['\r 10%|#  |\r100%|###|', '100%|###|'],
  ['a line from Windows\r', 'a line from Windows'],
  ['\x1b[2K\x1b[1A\x1b[32mgreen\x1b[0m\r\x1b[0m', '\x1b[32mgreen\x1b[0m'],
  ['\x1b]8;;https://example.com\x1b\\link\x1b]8;;\x1b\\', 'link'],
])('%j shows as %j', (line, shown) => expect(shownLine(line)).toBe(shown));
