import { posix } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { cases, unlessRefused } from '../../test/support/properties.ts';
import { formatReference, isReference, parseReference, toName } from './reference.ts';

const name = fc.stringMatching(/^[a-z0-9][a-z0-9._-]{0,63}$/, { size: 'medium' });
const version = fc.stringMatching(/^v?\d[0-9A-Za-z.+-]{0,63}$/, { size: 'medium' });
const reference = fc.record({ owner: name, name, version }, { requiredKeys: ['name'] });
const awkward = fc.constantFrom('/', '@', '..', '.', '\\', ' ', '\n', '\0', 'A', 'İ', 'K', '１', '%2f', '-');
const nearMiss = fc
  .array(fc.oneof(awkward, name, version, fc.string({ unit: 'binary', maxLength: 2 })), { maxLength: 6 })
  .map((parts) => parts.join(''));

test('every reference is read back as it was printed, with or without space around it', () => {
  const space = fc.constantFrom('', ' ', '\t', '\r\n');
  const property = fc.property(reference, space, space, (given, before, after) => {
    expect(parseReference(before + formatReference(given) + after)).toEqual(given);
  });
  fc.assert(property, cases(300));
});

test('any text is refused, or names one folder two levels down and is printed as it was typed', () => {
  const property = fc.property(nearMiss, (text) => {
    const parsed = unlessRefused(() => parseReference(text), 'owner/name@version');
    expect(isReference(text)).toBe(parsed !== undefined);
    if (!parsed) return;
    expect(formatReference(parsed)).toBe(text.trim());
    const segments = [parsed.owner ?? 'me', parsed.name, parsed.version ?? '1'];
    expect(posix.resolve('/', ...segments).split('/')).toEqual(['', ...segments]);
    expect(segments.join('')).toMatch(/^[!-~]+$/);
  });
  fc.assert(property, cases(1000));
});

test('any text becomes a name that can be referred to', () => {
  const property = fc.property(fc.oneof(nearMiss, fc.string({ unit: 'grapheme', size: 'medium' })), (text) => {
    const made = toName(text, 'fallback');
    expect(parseReference(made)).toEqual({ name: made });
  });
  fc.assert(property, cases(500));
});
