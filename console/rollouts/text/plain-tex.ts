// Which formulas may be drawn. Any other stays as its source, so a model cannot style the page or hide what it wrote.
import { TEX_COMMANDS } from './tex-commands.ts';

const DEEPEST = 12;
/** Each script of a script is smaller, until it cannot be read. */
const DEEPEST_SCRIPT = 3;
const ENVIRONMENTS = '[pbBvV]?matrix|smallmatrix|[dr]?cases|array|align(ed)?|gather(ed)?|equation|split';
/** What must follow the commands that are harmless only in some uses. */
const FOLLOWED_BY = new Map([
  ['begin', new RegExp(String.raw`^\{(${ENVIRONMENTS})\*?\}`)],
  // Steps back would add up to overprinting, unless something is printed after each.
  ['!', /^\s*([a-zA-Z\d(]|\\(left[([]|sqrt|d?frac|cdot|times|pmod))/],
  // The gap after a row may not be negative.
  ['\\', /^(?!\[)|^\[\d(\.\d)?(pt|mm|ex|em)\]/],
]);

export function isPlainTex(tex: string): boolean {
  /** For each open group, whether it is a script. */
  const groups: boolean[] = [];
  for (const { 0: token, 1: name, index } of tex.matchAll(/\\([a-zA-Z@]+|.)|[_^]\s*\{|[{}%]/gs)) {
    // TeX drops the rest of a line after a percent sign.
    if (token === '%') return false;
    if (name === undefined) {
      if (token === '}') groups.pop();
      else groups.push(token !== '{');
    } else {
      if (!TEX_COMMANDS.has(name) || FOLLOWED_BY.get(name)?.test(tex.slice(index + token.length)) === false)
        return false;
      if (name === 'left' || name === 'begin') groups.push(false);
      if (name === 'right' || name === 'end') groups.pop();
    }
    if (groups.length > DEEPEST || groups.filter(Boolean).length > DEEPEST_SCRIPT) return false;
  }
  return true;
}
