import { shellQuote } from './shell.ts';

const MASK = '***';
/** A line of a multi-line secret that is shorter than this says too little to be worth hiding on its own. */
const MIN_LINE_LENGTH = 12;

/** Hides secrets in a stream of text, however the stream is cut into writes. */
export class Masker {
  readonly #known: { secrets: string[] };
  #held = '';

  constructor(known = { secrets: [] as string[] }) {
    this.#known = known;
  }

  /** A masker for another stream. The two share their secrets, those added later too. */
  fork(): Masker {
    return new Masker(this.#known);
  }

  add(values: string[]): void {
    const lines = values.flatMap((value) => value.split(/\r?\n/).filter((line) => line.length >= MIN_LINE_LENGTH));
    const escaped = values.flatMap((value) =>
      [JSON.stringify(value), asPythonJson(value), shellQuote(value)].map((quoted) => quoted.slice(1, -1)),
    );
    this.#known.secrets = [...new Set([...this.#known.secrets, ...values, ...lines, ...escaped])].filter(Boolean);
  }

  /** What is safe to show so far. An ending that could be the start of a secret is held until more comes. */
  push(text: string): string {
    const all = this.#held + text;
    const spans = this.#spansIn(all);
    let cut = Math.min(all.length, ...this.#known.secrets.map((secret) => startOfPossibleSecret(all, secret)));
    cut = spans.find(([start, end]) => start < cut && cut < end)?.[0] ?? cut;
    this.#held = all.slice(cut);
    return this.mask(all.slice(0, cut));
  }

  flush(): string {
    const held = this.#held;
    this.#held = '';
    return this.mask(held);
  }

  mask(text: string): string {
    let masked = '';
    let position = 0;
    for (const [start, end] of this.#spansIn(text)) {
      masked += text.slice(position, start) + MASK;
      position = end;
    }
    return masked + text.slice(position);
  }

  /** Where secrets are, in order, with those that overlap joined. */
  #spansIn(text: string): [number, number][] {
    const found: [number, number][] = [];
    for (const secret of this.#known.secrets) {
      for (let at = text.indexOf(secret); at >= 0; at = text.indexOf(secret, at + secret.length)) {
        found.push([at, at + secret.length]);
      }
    }
    const joined: [number, number][] = [];
    for (const span of found.sort((a, b) => a[0] - b[0])) {
      const last = joined.at(-1);
      if (last && span[0] < last[1]) last[1] = Math.max(last[1], span[1]);
      else joined.push(span);
    }
    return joined;
  }
}

function startOfPossibleSecret(text: string, secret: string): number {
  const first = secret.charAt(0);
  for (
    let at = text.indexOf(first, Math.max(0, text.length - secret.length + 1));
    at >= 0;
    at = text.indexOf(first, at + 1)
  ) {
    if (secret.startsWith(text.slice(at))) return at;
  }
  return text.length;
}

function asPythonJson(value: string): string {
  return JSON.stringify(value).replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
}
