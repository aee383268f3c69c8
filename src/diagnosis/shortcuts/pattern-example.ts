const SIMPLIFICATIONS: [RegExp, string][] = [
  [/^\(\?[ims]+\)|\\[bBAZ]|(?<![\\[])[$^]/g, ''],
  [/(?<!\\)\[\^?\\?(.)[^\]]*\]/g, '$1'],
  [/(?<!\\)\((?:\?:|\?P?<\w+>)?([^|()]*)(?:\|[^()]*)?\)/g, '$1'],
  [/(?<!\\)\|.*/g, ''],
  [/(?<!\\)\{\d*,?\d*\}/g, ''],
  [/(?<!\\)[*+?]/g, ''],
  [/\\s/g, ' '],
  [/\\d/g, '1'],
  [/\\(.)/g, '$1'],
];

/** Text that a plain pattern matches. For an intricate one it may not, and then a list merely earns nothing. */
export function exampleOf(pattern: string): string {
  return SIMPLIFICATIONS.reduce((text, [syntax, plain]) => text.replace(syntax, plain), pattern);
}
