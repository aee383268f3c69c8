// biome-ignore-all lint/suspicious/noControlCharactersInRegex: terminals are spoken to in control characters

// A command's text has no control character in it. So one that is never ended hides nothing beyond its introducer.
const COMMAND = String.raw`(?:\x1b[\]PX^_]|[\x90\x98\x9d-\x9f])[^\x00-\x1f\x7f-\x9f]*`;
const SEQUENCE = String.raw`(?:\x1b\[|\x9b)[0-?]*[ -/]*`;
const ESCAPE = String.raw`\x1b[ -/]*`;
const COLOUR = String.raw`\x1b\[[\d;:]*m`;
const LONE_CONTROL = String.raw`[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]`;

const CONTROLS = new RegExp(
  String.raw`(${COLOUR})|${COMMAND}(?:\x07|\x9c|\x1b\\)|${SEQUENCE}[@-~]|${ESCAPE}[0-~]|${LONE_CONTROL}`,
  'g',
);
const UNFINISHED = new RegExp(String.raw`(?:${COMMAND}\x1b?|${SEQUENCE}|${ESCAPE})$`);
const RESET = /^\x1b\[0*m$/;
const MAX_HELD_CHARACTERS = 2 ** 20;

/**
 * Makes text that anyone wrote safe for a terminal. It keeps colours, tabs, newlines and the carriage returns of
 * progress bars, and drops every other control. A sequence may be split across pieces.
 */
export class ColourFilter {
  #held = '';
  #isColoured = false;

  push(piece: string): string {
    const text = this.#held + piece;
    const unfinished = UNFINISHED.exec(text)?.[0] ?? '';
    this.#held = unfinished.length <= MAX_HELD_CHARACTERS ? unfinished : '';
    return this.#filter(text.slice(0, text.length - this.#held.length));
  }

  /** Gives what was held back, and turns off a colour that was left on. */
  end(): string {
    const rest = this.#filter(this.#held);
    this.#held = '';
    return rest + (this.#isColoured ? this.#filter('\x1b[0m') : '');
  }

  #filter(text: string): string {
    return text.replace(CONTROLS, (_, colour: string | undefined) => {
      if (colour) this.#isColoured = !RESET.test(colour);
      return colour ?? '';
    });
  }
}

/** For a whole message. There a carriage return could only hide what came before it, so it ends the line. */
export function onlyColours(text: string): string {
  const filter = new ColourFilter();
  return (filter.push(text) + filter.end()).replace(/\r\n?/g, '\n');
}

/** JSON leaves DEL and the C1 controls as they are, and a terminal obeys them. Escaped, they parse to the same text. */
export function escapeControlsInJson(json: string): string {
  return json.replace(/[\x7f-\x9f]/g, (control) => `\\u00${control.charCodeAt(0).toString(16)}`);
}
