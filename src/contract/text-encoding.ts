import { type ErrorCode, TrainplaneError } from './errors.ts';

/** The encoding that a file's first bytes announce. Windows tools write UTF-16, with a byte-order mark or without. */
export function encodingOf(head: Uint8Array): 'utf-8' | 'utf-16le' | 'utf-16be' {
  const [first, second] = head;
  if ((first === 0xff && second === 0xfe) || (first && second === 0)) return 'utf-16le';
  if ((first === 0xfe && second === 0xff) || (first === 0 && second)) return 'utf-16be';
  return 'utf-8';
}

/** A whole file that a user saved, with "\n" ending each line. `name` is how messages call it. */
export function decodeText(bytes: Uint8Array, name: string, code: ErrorCode = 'invalid_input'): string {
  try {
    return new TextDecoder(encodingOf(bytes), { fatal: true }).decode(bytes).replace(/\r+\n?/g, '\n');
  } catch {
    throw new TrainplaneError(code, `${name} is neither UTF-8 nor UTF-16 text. Save it as UTF-8.`);
  }
}
