import temml, { type Options } from 'temml';

const MOST_ELEMENTS = 3000;
const TOO_DEEP = Array(40).fill('*').join('>');
const FOREIGN = 'a, img, [href], [id], [mathcolor], [mathbackground]';
const OPTIONS: Options = { throwOnError: true, trust: false, maxExpand: 300, maxSize: [2, 20], wrap: 'tex' };

/** Builds the formula's elements without parsing any markup. Undefined if it is invalid, or too much to lay out. */
export function drawMaths(tex: string, displayMode: boolean): Element | undefined {
  try {
    // Temml's own \pmb needs a style attribute, which the content security policy refuses.
    const macros = { '\\pmb': '\\boldsymbol' };
    // Its `render` leaves out the <math> element of a formula that may wrap.
    const math: Element = temml.__renderToMathMLTree(tex, { ...OPTIONS, displayMode, macros }).toNode();
    const isRefused =
      math.querySelectorAll('*').length > MOST_ELEMENTS || math.querySelector(`${FOREIGN}, ${TOO_DEEP}`);
    return isRefused ? undefined : math;
  } catch {
    return undefined;
  }
}
