import { type ErrorCode, TrainplaneError } from '../contract/errors.ts';

export const UTF8 = 'utf-8';

/** Windows-1252 is the only single-byte candidate, since on a few words the others are mistaken for it and for GBK. */
const CANDIDATES = 'utf-8 utf-16 utf-16-le utf-16-be gb18030 big5hkscs cp949 cp932 euc_jis_2004 cp1252'.split(' ');
const OPENING_BYTES = 64;
const SAMPLE_BYTES = 16_384;
/** Any byte may be the second of a character. */
const BEYOND_ASCII = /(?:[\x80-\xff].?)+[,\n]?/gs;

// Both are required late, because they are slow to load and most files are UTF-8.
const iconv = () => require('iconv-lite') as typeof import('iconv-lite');
const chardet = () => (require('jschardet') as typeof import('jschardet')).chardet;

export function isKnownEncoding(name: string): boolean {
  return iconv().encodingExists(name);
}

/** UTF-8 if the bytes are that. Otherwise it is the `declared` encoding, or jschardet's guess if there is none. */
export function encodingOf(bytes: Uint8Array, declared?: string): string {
  const sample = sampleOf(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length));
  if (!sample.includes(0) && isUtf8(sample.subarray(0, SAMPLE_BYTES))) return UTF8;
  const options = { includeEncodings: CANDIDATES, noMatchEncoding: UTF8, maxBytes: SAMPLE_BYTES };
  return (declared ?? chardet().detect(sample, options).encoding ?? UTF8).toLowerCase();
}

/** Decodes a file piece by piece, and gives what is left when it is called with no bytes. */
export type Decoder = (bytes?: Uint8Array) => string;

/** Bytes that are not text become U+FFFD or, if `fatal`, throw. */
export function decoderFor(encoding: string, fatal: boolean): Decoder {
  // These can spell U+FFFD itself, which iconv-lite does not tell apart from damage.
  if (/^(utf-8|gb18030|utf-16(-?[lb]e)?)$/.test(encoding)) {
    let decoder: InstanceType<typeof TextDecoder> | undefined;
    return (bytes) => {
      // TextDecoder takes "utf-16" for little-endian, whatever the byte-order mark says.
      const label = encoding === 'utf-16' && bytes?.[0] === 0xfe ? 'utf-16be' : encoding.replace('16-', '16');
      decoder ??= new TextDecoder(label, { fatal });
      return decoder.decode(bytes, { stream: bytes !== undefined });
    };
  }
  const decoder = iconv().getDecoder(encoding as Parameters<ReturnType<typeof iconv>['getDecoder']>[0]);
  return (bytes) => {
    const text = (bytes ? decoder.write(Buffer.from(bytes)) : decoder.end()) ?? '';
    if (fatal && text.includes('\uFFFD')) throw new TypeError(`Not ${encoding}`);
    return text;
  };
}

/** A whole file that a user saved, with "\n" ending each line. `name` is how messages call it. */
export function decodeText(bytes: Uint8Array, name: string, code: ErrorCode = 'invalid_input'): string {
  const encoding = encodingOf(bytes);
  const decode = decoderFor(encoding, true);
  try {
    return withPlainLineEnds(decode(bytes) + decode()).replace(/^\uFEFF+/, '');
  } catch {
    throw new TrainplaneError(code, encodingProblem(name, 1, encoding, bytes));
  }
}

export function withPlainLineEnds(text: string): string {
  return text.replace(/(?<!\r)\r+\n|\r/g, '\n');
}

/** `bytes` are the part of the file that starts on `firstLine` and cannot be decoded. */
export function encodingProblem(name: string, firstLine: number, encoding: string, bytes?: Uint8Array): string {
  const decode = decoderFor(encoding, false);
  const damaged = decode(bytes) + decode();
  // The first characters may be the rest of one that began in the part before.
  const fault = damaged.indexOf('\uFFFD', firstLine > 1 ? 3 : 0);
  const line = firstLine + lineBreaksIn(withPlainLineEnds(damaged.slice(0, Math.max(0, fault))));
  return `${name}:${line}: this is not ${encoding.toUpperCase()} text. Save it as UTF-8 (in Excel, "CSV UTF-8").`;
}

export function lineBreaksIn(text: string): number {
  let count = 0;
  for (let at = text.indexOf('\n'); at >= 0; at = text.indexOf('\n', at + 1)) count += 1;
  return count;
}

/**
 * What an encoding is judged on: each distinct run of bytes beyond ASCII, since English keys and headers would outweigh
 * a few Chinese words. A file that starts with a NUL or a byte-order mark is not ASCII plus more, and is judged as it is.
 */
function sampleOf(bytes: Buffer): Buffer {
  if (bytes.subarray(0, 2).some((byte) => byte === 0 || byte === 0xff)) return bytes.subarray(0, OPENING_BYTES);
  const runs = new Set(bytes.toString('latin1').replaceAll('\0', ' ').match(BEYOND_ASCII));
  return Buffer.from([...runs].join(''), 'latin1');
}

function isUtf8(sample: Uint8Array): boolean {
  try {
    decoderFor(UTF8, true)(sample);
    return true;
  } catch {
    return false;
  }
}
