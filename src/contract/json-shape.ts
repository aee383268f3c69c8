// Judges JSON from outside before it is parsed, since parsing is what takes the memory and the stack.
// What is already stored is never judged again.
import { formatCount, MAX_JSON_CONTAINERS, MAX_JSON_DEPTH } from './limits.ts';

const [QUOTE, BACKSLASH, COMMA] = [0x22, 0x5c, 0x2c];
const [OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT] = [0x5b, 0x5d, 0x7b, 0x7d];

/** The limit that the text is past, worded to follow "The request", and what to do. Undefined if there is none. */
export function shapeProblem(text: string, maxValues = Number.POSITIVE_INFINITY): string | undefined {
  if (text.length <= MAX_JSON_DEPTH) return undefined;
  let depth = 0;
  let containers = 0;
  let values = 1;
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === QUOTE) at = endOfString(text, at);
    else if (code === CLOSE_LIST || code === CLOSE_OBJECT) depth -= 1;
    else if (code === COMMA && ++values > maxValues) return `has over ${formatCount(maxValues)} values. Send fewer.`;
    else if (code === OPEN_LIST || code === OPEN_OBJECT) {
      if (++depth > MAX_JSON_DEPTH)
        return `is nested over ${MAX_JSON_DEPTH} levels deep. Flatten it, or put the deep part in a string.`;
      if (++containers > MAX_JSON_CONTAINERS)
        return `has over ${formatCount(MAX_JSON_CONTAINERS)} lists and objects. Split it, or put a part in a string.`;
    }
  }
  return undefined;
}

/** Where the string that opens at `start` closes. */
export function endOfString(text: string, start: number): number {
  for (let at = text.indexOf('"', start + 1); at >= 0; at = text.indexOf('"', at + 1)) {
    let before = at - 1;
    while (text.charCodeAt(before) === BACKSLASH) before -= 1;
    if ((at - before) % 2 === 1) return at;
  }
  return text.length;
}
