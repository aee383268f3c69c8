// biome-ignore-all lint/suspicious/noControlCharactersInRegex: terminals are spoken to in control characters
import Anser from 'anser';

/** Anser may drop the text after a sequence that it cannot parse, so it is given only those that it can. */
export function colouredParts(line: string): Anser.AnserJsonEntry[] {
  const parsable = line.replace(/\x1b(?:\[([0-?]*)m)?/g, (_, codes?: string) => {
    if (codes === undefined || /[<-?]/.test(codes)) return '';
    const known = codes.split(';').flatMap(withoutColons);
    return known.length > 0 ? `\x1b[${known.join(';')}m` : '';
  });
  return Anser.ansiToJson(parsable, { remove_empty: true });
}

/** A colour may be written as 38:5:196 or 38:2::255:0:0. Other codes with colons are kinds of underline. */
function withoutColons(code: string): string[] {
  if (!code.includes(':')) return [code];
  const [target = '', mode = '', ...values] = code.split(':');
  return ['38', '48'].includes(target) ? [target, mode, ...values.slice(-3)] : [];
}
