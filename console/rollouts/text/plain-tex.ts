// Which formulas may be drawn. Any other stays as its source, so a model cannot style the page or hide what it wrote.

const DEEPEST = 12;
const DEFINES = /^([gex]?def|(future)?let|global|long|expandafter|noexpand|(re)?newcommand|providecommand)$/;
const LINKS = /^(href|url|(eq)?ref|label|includegraphics|class|id|style|data)$/;
const SIZES =
  /^(tiny|sixptsize|scriptsize|footnotesize|small|normalsize|large|huge|rule|raise(box)?|lower|scalebox|reflectbox)$/i;
const HIDES =
  /^([hv]?phantom|smash|(math)?[lrc]lap|m?kern|[hm]skip|[hmv]space|toggle|(math|text)tip|mathchoice|TextOrMath)$/;
/** Temml gives these a style attribute, which the content security policy refuses. */
const STYLED = /^(prescript|sideset)$/;
/** Temml builds an argument of these twice, so each level of nesting multiplies the work. */
const DOUBLES = /^(cancelto|bordermatrix|equilibrium(Left|Right))$/;
const ENVIRONMENTS = /^([pbBvV]?matrix|smallmatrix|[dr]?cases|array|align(ed)?|gather(ed)?|equation|split)\*?$/;

export function isPlainTex(tex: string): boolean {
  let depth = 0;
  for (const { 0: token, 1: name = '', index } of tex.matchAll(/\\([a-zA-Z@]+)|\\.|[{}%]/gs)) {
    // TeX drops the rest of a line after a percent sign.
    if (token === '%' || /color|@/i.test(name)) return false;
    if ([DEFINES, LINKS, SIZES, HIDES, STYLED, DOUBLES].some((refused) => refused.test(name))) return false;
    if (name === 'begin' && !ENVIRONMENTS.test(/^\\begin\{(.*?)\}/.exec(tex.slice(index))?.[1] ?? '')) return false;
    if (token === '{' || name === 'left' || name === 'begin') depth += 1;
    if (token === '}' || name === 'right' || name === 'end') depth -= 1;
    if (depth > DEEPEST) return false;
  }
  return true;
}
