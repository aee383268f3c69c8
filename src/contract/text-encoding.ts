import { type ErrorCode, TrainplaneError } from './errors.ts';

export type Encoding = 'utf-8' | 'utf-16le' | 'utf-16be' | 'gb18030';

/** The UTF-16 that a file's first bytes announce. Windows tools write it with a byte-order mark or without. */
export function utf16Of([first, second]: Uint8Array): Encoding | undefined {
  if ((first === 0xff && second === 0xfe) || (first && second === 0)) return 'utf-16le';
  if ((first === 0xfe && second === 0xff) || (first === 0 && second)) return 'utf-16be';
  return undefined;
}

/** Which of the encodings that extend ASCII a sample is in. The sample may end in mid-character. */
export function extendedAsciiOf(sample: Uint8Array): Encoding {
  return !decodes(sample, 'utf-8') && decodes(sample, 'gb18030') && isMostlyCommonChinese(sample) ? 'gb18030' : 'utf-8';
}

/** A whole file that a user saved, with "\n" ending each line. `name` is how messages call it. */
export function decodeText(bytes: Uint8Array, name: string, code: ErrorCode = 'invalid_input'): string {
  const encoding = utf16Of(bytes) ?? extendedAsciiOf(bytes);
  try {
    return withPlainLineEnds(new TextDecoder(encoding, { fatal: true }).decode(bytes)).replace(/^\uFEFF+/, '');
  } catch {
    throw new TrainplaneError(code, encodingProblem(name, 1, new TextDecoder(encoding).decode(bytes)));
  }
}

export function withPlainLineEnds(text: string): string {
  return text.replace(/(?<!\r)\r+\n|\r/g, '\n');
}

/** `damaged` is a lenient decoding of the part of the file that starts on `firstLine`. */
export function encodingProblem(name: string, firstLine: number, damaged: string): string {
  // The first characters may be the rest of one that began in the part before.
  const fault = damaged.indexOf('\uFFFD', firstLine > 1 ? 3 : 0);
  const line = firstLine + lineBreaksIn(withPlainLineEnds(damaged.slice(0, Math.max(0, fault))));
  return `${name}:${line}: this is not UTF-8, UTF-16 or GB18030 text. Save it as UTF-8 (in Excel, "CSV UTF-8").`;
}

export function lineBreaksIn(text: string): number {
  let count = 0;
  for (let at = text.indexOf('\n'); at >= 0; at = text.indexOf('\n', at + 1)) count += 1;
  return count;
}

function decodes(sample: Uint8Array, encoding: Encoding): boolean {
  try {
    new TextDecoder(encoding, { fatal: true }).decode(sample, { stream: true });
    return true;
  } catch {
    return false;
  }
}

/** "Janet’s" in Windows-1252 is valid GB18030 too, but as a rare character that swallows the "s". */
function isMostlyCommonChinese(sample: Uint8Array): boolean {
  let [common, rare] = [0, 0];
  for (let at = 0; at + 1 < sample.length; at++) {
    const lead = sample[at] ?? 0;
    if (lead < 0x80) continue;
    const trail = sample[++at] ?? 0;
    const isHalfOfFourBytes = trail >= 0x30 && trail <= 0x39;
    if (isHalfOfFourBytes || (lead > 0xa0 && trail > 0xa0)) common += 1;
    else rare += 1;
  }
  return common >= 3 * rare;
}
